"""Cross-validation over matches, for lakes too small for one test split to say much."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from pipelines.errors import KingmakerError
from pipelines.match import Match
from pipelines.samples.config import SamplingConfig
from pipelines.samples.sampling import SAMPLES, census, fit_rates, samples
from pipelines.schemas import SPLITS
from pipelines.splits import match_hash
from training.policy.rows import Rows


class Fold(NamedTuple):
    train: Rows
    validation: Rows
    test: Rows


def folds(matches: list[Match], count: int, sampling: SamplingConfig, hero: int | None) -> Iterator[Fold]:
    """Each match is tested once. A fold is sampled afresh, as a lake with those splits would be."""
    matches = sorted(matches, key=lambda match: match_hash(match.game, match.match_id))
    if count < 2:
        raise KingmakerError("cross-validation needs at least 2 folds")
    if len(matches) < max(count, 4):
        raise KingmakerError(
            f"{count} folds need at least {max(count, 4)} matches with ticks; there are {len(matches)}"
        )
    counted = pa.concat_tables([census(match, sampling) for match in matches])
    ids = [match.match_id for match in matches]
    for fold in range(count):
        test = ids[fold::count]
        rest = [match_id for match_id in ids[fold:] + ids[:fold] if match_id not in test]
        validation = rest[: max(1, len(rest) // 9)]
        parts = dict(zip(SPLITS, (rest[len(validation) :], validation, test), strict=True))
        split_of = {match_id: split for split, part in parts.items() for match_id in part}
        splits = pa.array([split_of[match_id] for match_id in counted["match_id"].to_pylist()], pa.string())
        rates = fit_rates(counted.append_column("split", splits), sampling)
        with tempfile.TemporaryDirectory() as folder:
            with pq.ParquetWriter(Path(folder, "samples.parquet"), SAMPLES) as writer:
                for match in matches:
                    writer.write(samples(match, split_of[match.match_id], rates, sampling), row_group_size=4096)
            yield Fold(*(Rows.of(ds.dataset(folder), part, hero) for part in parts.values()))

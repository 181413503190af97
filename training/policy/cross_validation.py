"""Cross-validation over matches, for lakes too small for one test split to say much."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import bar
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import fit_rates
from kingmaker.pipelines.tables.samples.sampling import SAMPLES, samples
from kingmaker.pipelines.tables.schemas import SPLITS
from kingmaker.pipelines.tables.splits import match_hash
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Evaluation, Request, scheduled
from kingmaker.training.policy import task
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.model import Policy


def folds(matches: list[Match], count: int, sampling: SamplingConfig, hero: int | None) -> Iterator[list[Samples]]:
    """Each fold's training, validation and test samples, made afresh, as a lake with those splits would be."""
    matches = sorted(matches, key=lambda match: match_hash(match.game, match.match_id))
    if count < 2:
        raise KingmakerError("cross-validation needs at least 2 folds")
    if len(matches) < max(count, 4):
        raise KingmakerError(f"{count} folds need at least {max(count, 4)} matches with ticks, not {len(matches)}")
    counted = pa.concat_tables([count_classes(match, sampling) for match in matches])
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
            yield [Samples.of(ds.dataset(folder), part, hero) for part in parts.values()]


def cross_validate(request: Request, count: int) -> Evaluation:
    """Every selected match, scored by a policy and baselines that were fitted without it. Nothing is registered."""
    ticked = request.matches.filter(pc.field("depth") == "ticks")["match_id"].to_pylist()
    matches, parts = list(request.lake.matches(request.game, ticked)), []
    with bar("cross-validation", count, "folds") as progress:
        sampling = request.lake.sample_set(request.samples).config
        for train, validation, test in folds(matches, count, sampling, request.hero):
            torch.manual_seed(request.train.seed)
            plan = task.plan_on(request, train, validation)
            plan.schedule = scheduled(plan.schedule, request.train)
            model = cast(Policy, fit(plan))
            task.calibrate(plan, request)
            parts.append(task.scored(model, train, validation, test, request))
            progress.update()
    return task.evaluation(pd.concat(parts), model, request, count)

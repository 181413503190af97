"""The samples of some matches, read a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from kingmaker.training.engine.loader import Stream
from kingmaker.training.policy import features

PIECE_ROWS = 2048


@dataclass(frozen=True)
class Samples:
    dataset: ds.Dataset
    keep: ds.Expression

    @classmethod
    def of(cls, dataset: ds.Dataset, match_ids: Sequence[str], hero: int | None) -> "Samples":
        keep = pc.field("match_id").isin(pa.array(match_ids, pa.string()))
        return cls(dataset, keep if hero is None else keep & (pc.field("hero") == hero))

    def stream(self) -> Stream:
        return Stream.from_parquet(self.dataset, features.COLUMNS, features.decode, self.keep, features.collate)

    def tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        for piece in self.dataset.to_batches(list(columns), self.keep, batch_size=PIECE_ROWS, fragment_readahead=1):
            if len(piece):
                yield pa.Table.from_batches([piece])

    def at_most(self, columns: Sequence[str], rows: int) -> pa.Table:
        """An even selection, in memory."""
        total = self.dataset.count_rows(self.keep)
        chosen = np.linspace(0, total, min(rows, total), endpoint=False).astype(np.int64)
        return self.dataset.scanner(list(columns), self.keep).take(chosen)

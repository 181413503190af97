"""The samples of some matches, read a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.row_groups import RowGroup, row_groups, thinned
from kingmaker.training.policy import features

TABLE_ROWS = 2048


@dataclass(frozen=True)
class Samples:
    schema: pa.Schema
    groups: list[RowGroup]

    @classmethod
    def of(cls, dataset: ds.Dataset, match_ids: Sequence[str], hero: int | None) -> "Samples":
        keep = pc.field("match_id").isin(pa.array(match_ids, pa.string()))
        return cls(dataset.schema, row_groups(dataset, keep if hero is None else (pc.field("hero") == hero) & keep))

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.groups)

    def match_ids(self) -> frozenset[str]:
        return frozenset(each for table in self.tables(["match_id"]) for each in table[0].unique().to_pylist())

    def at_most(self, rows: int) -> "Samples":
        return Samples(self.schema, thinned(self.groups, rows))

    def stream(self) -> Stream:
        return Stream.from_row_groups(self.groups, features.COLUMNS, features.decode, features.collate)

    def tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        held = []
        for group in self.groups:
            held.append(group.read(columns))
            if sum(map(len, held)) >= TABLE_ROWS or group is self.groups[-1]:
                yield pa.concat_tables(held)
                held = []

    def table(self, columns: Sequence[str]) -> pa.Table:
        return pa.concat_tables(self.tables(columns)) if self.groups else self.schema.empty_table().select(columns)

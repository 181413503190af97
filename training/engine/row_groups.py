"""The chosen rows of a Parquet data set, by row group, so that each can be read alone."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

MOST_READ = 20  # rows read for each that a thinned selection keeps


class RowGroup(NamedTuple):
    fragment: ds.ParquetFileFragment
    schema: pa.Schema
    rows: int
    chosen: Any  # a boolean Arrow array; None for all

    def read(self, columns: Sequence[str]) -> pa.Table:
        table = self.fragment.to_table(self.schema, list(columns), use_threads=False)
        return (table if self.chosen is None else table.filter(self.chosen)).combine_chunks()


def row_groups(dataset: ds.Dataset, keep: ds.Expression | None, whole_files: bool = False) -> list[RowGroup]:
    """Only the columns that `keep` names are read, and only where a row group's statistics do not rule it out."""
    keep = ds.scalar(True) if keep is None else keep

    def of_file(file: ds.ParquetFileFragment) -> list[RowGroup]:
        possible = file.subset(keep, dataset.schema)
        marks = possible.to_table(dataset.schema, {"kept": keep})["kept"].fill_null(False).to_numpy()
        parts = [possible] if whole_files else possible.split_by_row_group()
        ends = np.cumsum([sum(group.num_rows for group in part.row_groups) for part in parts], dtype=int)
        return [
            RowGroup(part, dataset.schema, int(chosen.sum()), None if chosen.all() else pa.array(chosen))
            for part, chosen in zip(parts, np.split(marks, ends), strict=False)
            if chosen.any()
        ]

    with ThreadPoolExecutor() as pool:
        return [group for groups in pool.map(of_file, dataset.get_fragments(keep)) for group in groups]


def thinned(groups: list[RowGroup], most: int) -> list[RowGroup]:
    """At most that many rows, evenly spread. The bytes to read are bounded too."""
    total = sum(group.rows for group in groups)
    if total <= most:
        return groups
    groups = groups[:: math.ceil(total / (most * MOST_READ))]
    total, start, kept = sum(group.rows for group in groups), 0, []
    for group in groups:
        chosen = np.ones(group.rows, bool) if group.chosen is None else np.array(group.chosen)
        chosen[chosen.nonzero()] = np.diff(np.arange(start, start + group.rows + 1) * most // total) > 0
        kept.append(group._replace(rows=int(chosen.sum()), chosen=pa.array(chosen)))
        start += group.rows
    return [group for group in kept if group.rows]

"""Writing table files into a run's staging folder."""

import uuid
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.lake.layout import STAGING
from kingmaker.pipelines.lake.manifest import RowTally, TableFile

_ROW_GROUP = 32_768
FILE_BYTES = 2 << 30  # past this another file is begun, since S3 copies none over 5 GB
_TALLIED = {"matches": ("mode", "depth", "split", "source", "winner", "repairs"), "rejects": ("reason",)}


@dataclass(frozen=True)
class Staging:
    """Where a run's tasks write. Every attempt names its own files, and only those it reports are committed."""

    lake: str
    run: str

    def path(self, name: str) -> str:
        """Within the lake."""
        return f"{STAGING}/{self.run}/{name}"

    def create(self, ending: str) -> tuple[str, pa.NativeFile]:
        name = f"{uuid.uuid4().hex}.{ending}"
        filesystem, root = paths.resolve(self.lake)
        return name, filesystem.open_output_stream(f"{root}/{self.path(name)}", buffer_size=1 << 20)


class ShardWriter:
    """One shard's files. Rows are held only until they fill a row group."""

    def __init__(self, stage: Staging, shard: str | None = "") -> None:
        """By default a new shard; with None, files that belong to none."""
        self._stage, self._shard = stage, uuid.uuid4().hex if shard == "" else shard
        self._closed: list[TableFile] = []
        self._open: dict[tuple[Any, ...], _File] = {}

    def write(self, table: str, rows: pa.Table, **partitions: str) -> None:
        """Each table of `samples` becomes a row group, which is the loader's unit."""
        key = (table, *partitions.items())
        if self._shard and not len(rows):
            return
        rows = rows.drop_columns([name for name in partitions if name in rows.column_names])
        if key not in self._open:
            self._open[key] = _File(self._stage, TableFile(table, partitions, "", 0, self._shard), rows.schema)
        if self._open[key].add(rows) > FILE_BYTES:
            self._closed.append(self._open.pop(key).close())

    def close(self) -> list[TableFile]:
        return self._closed + [file.close() for file in self._open.values()]


class _File:
    def __init__(self, stage: Staging, file: TableFile, schema: pa.Schema) -> None:
        name, self._stream = stage.create("parquet")
        self._file = replace(file, name=name)
        self._tallied: list[pa.Table] = []
        self._held: list[pa.Table] = []
        self._held_rows = self._rows = 0
        # Dictionaries and statistics cost more than they save on measures and packed bytes.
        keys = [field.name for field in schema if field.type == pa.string() or field.name.endswith("hero")]
        self._writer = pq.ParquetWriter(
            self._stream, schema, compression="zstd", compression_level=1, use_dictionary=keys, write_statistics=keys
        )

    def add(self, rows: pa.Table) -> int:
        """Returns the bytes written so far."""
        self._held.append(rows)
        self._held_rows += len(rows)
        self._rows += len(rows)
        if self._file.table in _TALLIED:
            self._tallied.append(rows)
        if self._held_rows >= _ROW_GROUP or self._file.table == "samples":
            self._flush()
        return int(self._stream.tell())

    def close(self) -> TableFile:
        self._flush()
        self._writer.close()
        self._stream.close()
        counted = tallies(self._file.table, pa.concat_tables(self._tallied)) if self._tallied else ()
        return replace(self._file, rows=self._rows, tallies=counted)

    def _flush(self) -> None:
        if self._held_rows:
            self._writer.write_table(pa.concat_tables(self._held), 2 * _ROW_GROUP)
        self._held, self._held_rows = [], 0


def tallies(table: str, rows: pa.Table) -> tuple[RowTally, ...]:
    keys = _TALLIED[table]
    columns = {name: rows[name] for name in keys}
    if table == "matches":
        columns |= {"repairs": pc.binary_join(rows["repairs"], " "), "date": rows["date"], "example": rows["match_id"]}
    else:
        example = pc.binary_join_element_wise(rows["path"], rows["detail"], "\n")
        columns |= {"date": pa.nulls(len(rows), pa.date32()), "example": example}
    totals = [([], "count_all"), ("date", "min"), ("date", "max"), ("example", "min")]
    counted = pa.table(columns).group_by(keys, use_threads=False).aggregate(totals).to_pydict().values()
    return tuple(RowTally(row[: len(keys)], *row[len(keys) :]) for row in zip(*counted, strict=True))

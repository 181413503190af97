"""Writing table files into a run's staging folder."""

import uuid
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.lake.layout import STAGING
from kingmaker.pipelines.lake.manifest import TableFile

# The loader's unit of shuffling and of memory.
_SAMPLE_ROW_GROUP = 4096
_ROW_GROUP = 32_768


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

    def __init__(self, stage: Staging, shard: str | None) -> None:
        self._stage, self._shard = stage, shard
        self._open: dict[tuple[Any, ...], _File] = {}

    def write(self, table: str, rows: pa.Table, **partitions: str) -> None:
        key = (table, *partitions.items())
        rows = rows.drop_columns([name for name in partitions if name in rows.column_names])
        if key not in self._open:
            self._open[key] = _File(self._stage, TableFile(table, partitions, "", 0, self._shard), rows.schema)
        self._open[key].add(rows)

    def close(self) -> list[TableFile]:
        return [file.close() for file in self._open.values()]


class _File:
    def __init__(self, stage: Staging, file: TableFile, schema: pa.Schema) -> None:
        name, self._stream = stage.create("parquet")
        self._file = replace(file, name=name)
        self._row_group = _SAMPLE_ROW_GROUP if file.table == "samples" else _ROW_GROUP
        self._held: list[pa.Table] = []
        self._held_rows = self._rows = 0
        # Dictionaries and statistics cost more than they save on measures and packed bytes.
        keys = [field.name for field in schema if field.type == pa.string() or field.name.endswith("hero")]
        self._writer = pq.ParquetWriter(
            self._stream, schema, compression="zstd", compression_level=1, use_dictionary=keys, write_statistics=keys
        )

    def add(self, rows: pa.Table) -> None:
        self._held.append(rows)
        self._held_rows += len(rows)
        self._rows += len(rows)
        if self._held_rows >= self._row_group:
            held = pa.concat_tables(self._held)
            self._held_rows %= self._row_group
            self._writer.write_table(held[: len(held) - self._held_rows], self._row_group)
            self._held = [held[len(held) - self._held_rows :]]

    def close(self) -> TableFile:
        if self._held_rows:
            self._writer.write_table(pa.concat_tables(self._held), self._row_group)
        self._writer.close()
        self._stream.close()
        return replace(self._file, rows=self._rows)

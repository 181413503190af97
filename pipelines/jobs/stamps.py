"""Which of the given raw files a run has to read."""

from collections.abc import Collection, Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.files.listing import RawFile
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.jobs.read import Read, Unread, readers_digest
from kingmaker.pipelines.lake.layout import SCHEMAS
from kingmaker.pipelines.lake.transaction import Transaction

_SMALL_PART = 50_000  # rows; such parts of `_files` are merged


class Stamps:
    """A file is read if its size or time is new, if the readers have changed, or if a table's settings have."""

    def __init__(self, transaction: Transaction, files: Sequence[RawFile], tables: TableConfig) -> None:
        self._transaction, manifest = transaction, transaction.manifest
        self._settings = "" if tables == NO_SETTINGS else msgspec.json.encode(tables, order="sorted").decode()
        manifest.runs += 1
        if manifest.readers_digest != readers_digest():
            manifest.readers_digest, manifest.reader = readers_digest(), manifest.reader + 1
        names = [printable(file.path) for file in files]
        given = transaction.dataset("_files").to_table(filter=pc.field("file").isin(pa.array(names, pa.string())))
        known = {name: rest for name, *rest in zip(*given.to_pydict().values(), strict=True)}
        self.unread: list[Unread] = []
        for name, file in zip(names, files, strict=True):
            size, modified_ns, revision, run, reader, settings, _ = known.get(name) or (-1, 0, -1, 0, 0, None, None)
            if (size, modified_ns) != (file.size, file.modified_ns):
                self.unread.append(Unread(file, revision + 1, manifest.runs, name in known))
            elif reader != manifest.reader or (self._settings and settings not in (None, self._settings)):
                self.unread.append(Unread(file, revision, run or 0, True))

    def record(self, results: Sequence[Read]) -> tuple[str, list[str]]:
        """Returns the files that were read again: as a table's path, and by name."""
        unreadable, tables, with_records = (
            {file for result in results for file in getattr(result, name)}
            for name in ("unreadable", "tables", "with_records")
        )
        names = [printable(each.file.path) for each in self.unread]
        rows = [
            (name, -1 if name in unreadable else each.file.size, each.file.modified_ns, each.revision, each.run,
             self._transaction.manifest.reader, self._settings if name in tables else None, name in with_records)
            for name, each in zip(names, self.unread, strict=True)
        ]  # fmt: skip
        table = pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMAS["_files"])
        again = table.filter([each.again for each in self.unread])
        self._replace(again["file"].to_pylist(), table)
        (staged,) = self._transaction.staged("_files", again)
        return self._transaction.path(staged), again["file"].to_pylist()

    def forget(self, names: Collection[str]) -> None:
        if names:
            self._replace(names, SCHEMAS["_files"].empty_table())

    def _replace(self, names: Collection[str], rows: pa.Table) -> None:
        change, named = self._transaction, pc.field("file").isin(pa.array(names, pa.string()))
        parts = [
            file
            for file in change.manifest.files
            if file.table == "_files"
            and (file.rows < _SMALL_PART or (names and change.dataset("_files", [file]).count_rows(named)))
        ]
        rest = change.dataset("_files", parts).to_table(filter=~named)
        change.drop(lambda file: file.table == "_files" and file in parts)
        change.manifest.files += change.staged("_files", pa.concat_tables([rest, rows]))

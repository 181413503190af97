"""The index of every record and rejected file. A run takes out only the entries that it affects."""

from collections.abc import Collection, Iterable

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.ingest.assembly import missing_header
from kingmaker.pipelines.ingest.pairing import pair
from kingmaker.pipelines.lake.lake import entries_of
from kingmaker.pipelines.lake.layout import SCHEMAS, CatalogEntry
from kingmaker.pipelines.tables import schemas


class Catalog:
    def __init__(self, table: pa.Table) -> None:
        self._rest = pa.table(
            [c.fill_null(0) if c.type == pa.int64() else c for c in table.columns], schema=table.schema
        )
        self._taken: list[CatalogEntry] = []

    def where(self, column: str, values: Collection[object]) -> list[CatalogEntry]:
        """The entries with one of these values. Changes to them are kept."""
        wanted = set(values) - {None}
        if wanted:
            chosen = pc.is_in(self._rest[column], pa.array(wanted, self._rest[column].type))
            self._taken += entries_of(self._rest.filter(chosen))
            self._rest = self._rest.filter(pc.invert(chosen))
        return [entry for entry in self._taken if getattr(entry, column) in wanted]

    def values(self, column: str) -> set[str]:
        return {*self._rest[column].unique().to_pylist(), *(getattr(entry, column) for entry in self._taken)} - {None}

    def add(self, new: list[CatalogEntry], files: Collection[str]) -> tuple[set[str], list[tuple[str, str]]]:
        """Take in what `files` gave. Returns the keys whose records changed, and the (shard, key) of stale rows."""
        old = self.where("file", files)
        stored = {(entry.path, entry.digest): entry for entry in old if entry.pack}
        added, touched, confirmed = [], set(), set()
        for entry in new:
            same = stored.get((entry.path, entry.digest)) if entry.digest else None
            if same is None:
                added.append(entry)
                continue
            if same.revision < entry.revision - 1:  # the file went back to an earlier content
                touched.add(same.key)
            same.revision = entry.revision
            confirmed.add(id(same))
        # A record outlives its file's change, unless it was the stub of a log that has since grown.
        grown = {entry.path for entry in added if entry.pack}
        gone = {
            id(entry): entry
            for entry in old
            if not entry.pack or (entry.provisional and entry.path in grown and id(entry) not in confirmed)
        }
        self._taken = [entry for entry in self._taken if id(entry) not in gone] + added
        records = [entry for entry in added if entry.pack]
        related = self._related(records)
        before = [entry.key for entry in related]
        pair(related)
        touched |= {entry.key for entry in (*records, *gone.values())}
        stale = [(entry.shard, entry.key) for entry in gone.values() if entry.shard and entry.key]
        for entry, key in zip(related, before, strict=True):
            if entry.key != key:
                touched |= {key, entry.key}
                stale += [(entry.shard, key)] if entry.shard and key else []
                entry.shard = None
            entry.match_id = entry.key and entry.key.partition("/")[2]
            if entry.key is None:
                entry.leave_out(missing_header(entry))
        return {key for key in touched if key}, stale

    def table(self) -> pa.Table:
        taken = pa.Table.from_pylist(msgspec.to_builtins(self._taken), SCHEMAS["_catalog"])
        return pa.concat_tables([self._rest, taken])

    def _related(self, records: list[CatalogEntry]) -> list[CatalogEntry]:
        """All that the new records could pair with, and all that those could."""
        related = {id(entry): entry for entry in records}
        fresh: Iterable[CatalogEntry] = records
        while fresh:
            linked = [
                entry
                for column in ("name", "signature", "own_key")
                for entry in self.where(
                    column, {getattr(each, column) for each in fresh if column != "own_key" or each.realm}
                )
            ]
            fresh = [entry for entry in linked if id(entry) not in related]
            related |= {id(entry): entry for entry in fresh}
        return list(related.values())


def rejects_of(catalog: pa.Table) -> pa.Table:
    """A row for each file and fault, however many records share it."""
    names = schemas.REJECTS.names
    rows = catalog.filter(catalog["reason"].is_valid()).group_by(names).aggregate([])
    return rows.sort_by([(name, "ascending") for name in names]).select(names)

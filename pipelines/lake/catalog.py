"""The index of every record and rejected file. Each shard has its own part, and a run reads only those it affects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.ingest.assembly import missing_header
from kingmaker.pipelines.ingest.pairing import pair
from kingmaker.pipelines.lake.layout import SCHEMAS, CatalogEntry
from kingmaker.pipelines.lake.links import links_table
from kingmaker.pipelines.lake.manifest import ShardIndex, TableFile
from kingmaker.pipelines.lake.shards import ShardWriter, Staging
from kingmaker.pipelines.match.model import Array

Family = list[CatalogEntry]  # one match's records, or one record or rejected file that belongs to no match

MATCHES_PER_SHARD = 2000
_LINE_UP_BYTES = 4096
_RECORD_S, _BYTE_S, _TICK_ROW_S = 3e-4, 2e-8, 1e-6  # rough seconds of one core, to make tasks of even size


def _none() -> Array:
    return np.empty(0, np.int64)


@dataclass
class Shard:
    """A shard, with what this run has yet to write into it. Paths are within the lake."""

    name: str
    catalog: str
    links: str
    index: ShardIndex
    gone: Array = field(default_factory=_none)  # families that were moved to another shard, or dropped
    confirmed: Array = field(default_factory=_none)  # rows whose changed file still holds them

    def families(self, lake: str, only: Array | None = None) -> list[Family]:
        table = read_table(lake, self.catalog)
        numbers = table["family"].to_numpy()
        wanted = ~np.isin(numbers, self.gone) & (True if only is None else np.isin(numbers, only))
        entries, confirmed = entries_of(table.filter(wanted)), set(self.confirmed.tolist())
        for entry in entries if confirmed else ():
            entry.revision += entry.row in confirmed
        return list(grouped(entries, lambda entry: entry.family).values())


def read_table(lake: str, path: str) -> pa.Table:
    filesystem, root = paths.resolve(lake)
    with pq.ParquetFile(f"{root}/{path}", filesystem=filesystem) as file:
        return file.read(use_threads=False)


def entries_of(catalog: pa.Table) -> list[CatalogEntry]:
    """Columns that an earlier format lacks take their defaults."""
    known = [name for name in catalog.column_names if catalog[name].null_count < len(catalog)]
    return msgspec.convert(catalog.select(known).to_pylist(), list[CatalogEntry])


def paired(entries: Sequence[CatalogEntry]) -> list[Family]:
    records = [entry for entry in entries if entry.part]
    pair(records)
    for entry in records:
        entry.match_id = entry.key and entry.key.partition("/")[2]
        if entry.key is None:
            entry.leave_out(missing_header(entry))
    return families_of(entries)


def families_of(entries: Iterable[CatalogEntry]) -> list[Family]:
    return list(grouped(entries, lambda entry: entry.key or id(entry)).values())


def cut(families: Iterable[Family], most_s: float) -> list[list[Family]]:
    """Into shards, in the order of the packs, so that a task reads those from front to back."""
    shards: list[list[Family]] = []
    ordered = sorted(families, key=lambda family: (family[0].pack or "", family[0].offset))
    for alike in grouped(ordered, _sort).values():
        seconds = np.inf
        for family in alike:
            if seconds >= most_s or len(shards[-1]) >= MATCHES_PER_SHARD:
                shards.append([])
                seconds = 0
            shards[-1].append(family)
            seconds += _seconds(family)
    return shards


def write_catalog(writer: ShardWriter, families: Sequence[Family], built: bool = True) -> list[TableFile]:
    """Adds the shard's `_catalog`, `_links` and `rejects`, and closes it."""
    entries: list[CatalogEntry] = []
    packs: Counter[str] = Counter()
    for number, family in enumerate(families):
        for entry in family:
            entry.family, entry.row = number, len(entries)
            entries.append(entry)
    for pack, _, length in {(entry.pack, entry.offset, entry.length) for entry in entries if entry.pack}:
        packs[pack] += length
    columns = zip(*map(msgspec.structs.astuple, entries), strict=True)
    catalog = pa.table(list(map(list, columns)), schema=SCHEMAS["_catalog"])
    writer.write("_catalog", catalog)
    writer.write("_links", links_table(entries))
    if built and catalog["reason"].null_count < len(catalog):
        writer.write("rejects", rejects_of(catalog))
    usable = [family for family in families if family[0].checksum]
    index = ShardIndex(
        first=min(entry.key or entry.path for entry in entries),
        sort=_sort(families[0]),
        families=len(families),
        seconds=sum(map(_seconds, families)),
        checksum=sum(family[0].checksum for family in usable) % 2**63,
        packs=dict(packs),
        readers=dict(Counter(map(_reader, usable))),
        built=built,
    )
    return [msgspec.structs.replace(file, index=index) if file.table == "_catalog" else file for file in writer.close()]


def unbuilt(stage: Staging, shards: Iterable[Sequence[Family]]) -> list[TableFile]:
    """Shards that have only their catalog so far."""
    return [file for families in shards for file in write_catalog(ShardWriter(stage), families, built=False)]


def rejects_of(catalog: pa.Table) -> pa.Table:
    """A row for each file and fault, however many records share it."""
    names = SCHEMAS["rejects"].names
    rows = catalog.filter(catalog["reason"].is_valid()).group_by(names, use_threads=False).aggregate([])
    return rows.sort_by([(name, "ascending") for name in names]).select(names)


def _sort(family: Family) -> tuple[str, bool, bool]:
    """What the matches of a shard have in common: the game, whether they have ticks, and whether only a line-up.

    Those with ticks are apart, so that sampling is spread evenly. So are bare line-ups, since a stray few change split,
    which rewrites their shard.
    """
    bare = sum(entry.size for entry in family) < _LINE_UP_BYTES
    return (family[0].key or "").partition("/")[0], any(entry.tick_rows for entry in family), bare


def _seconds(family: Family) -> float:
    return sum(_RECORD_S + (_TICK_ROW_S * entry.tick_rows or _BYTE_S * entry.size) for entry in family)


def _reader(family: Family) -> int:
    """The oldest readers that some part of the match rests on."""
    newest = {(entry.source, entry.part): entry.reader for entry in sorted(family, key=lambda entry: entry.reader)}
    return min(newest.values())

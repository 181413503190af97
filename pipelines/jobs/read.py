"""The first stage: raw files into records, and at once into tables where a task has a match's records to hand."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from kingmaker.pipelines.base import package
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.assembly import Candidate, assemble
from kingmaker.pipelines.ingest.documents import divisible, file_records, range_records
from kingmaker.pipelines.ingest.files.listing import RawFile, read_ahead
from kingmaker.pipelines.ingest.sources import riot
from kingmaker.pipelines.ingest.sources.record import BODY, Record, digest, encode
from kingmaker.pipelines.ingest.timelines import reader as timelines
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs import tasks
from kingmaker.pipelines.jobs.runner import Runner, portions
from kingmaker.pipelines.lake import catalog
from kingmaker.pipelines.lake.layout import CatalogEntry
from kingmaker.pipelines.lake.manifest import TableFile
from kingmaker.pipelines.lake.packs import PackWriter
from kingmaker.pipelines.lake.shards import ShardWriter, Staging

RANGE_BYTES = 32 << 20  # of a JSON Lines file over twice as large. It is fixed, so that no row depends on the cores
# Rough seconds of one core, to make tasks of even size.
_FILE_S, _BYTE_S, _PACKED_BYTE_S, _PARQUET_BYTE_S = 1e-4, 8e-9, 1e-7, 2e-8
_FILES_PER_TASK = 5000
_HELD_BYTES, _HELD_RECORDS = 48 << 20, 50_000


@functools.cache
def readers_digest() -> str:
    """Changes with any code that a record depends on."""
    inside = ("", ".files", ".sheets", ".sources", ".sources.kaiwu", ".sources.riot", ".timelines")
    names = ("match", "games", *(f"ingest{name}" for name in inside))
    return package.source_digest(*(f"kingmaker.pipelines.{name}" for name in names))[:16]


class Unread(NamedTuple):
    file: RawFile
    revision: int  # how many times it has changed
    run: int
    again: bool  # the lake has read it before
    start: int | None = None  # of a range of its bytes


@dataclass
class Read:
    """What a task gives back. Raw files are named only where something is special about them."""

    files: list[TableFile] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)  # those that the `table` settings may bear on
    with_records: set[str] = field(default_factory=set)  # of those read before
    notices: dict[tuple[str, str], None] = field(default_factory=dict)


def planned(
    unread: Sequence[Unread], runner: Runner, build: tasks.Build | None, read: functools.partial[Read]
) -> list[functools.partial[Read]]:
    """A match's files go to one task. One that is left with far more than its share leaves the building to others."""
    parts = [
        each._replace(start=start) if start is not None else each
        for each in unread
        for start in (range(0, each.file.size, RANGE_BYTES) if _is_huge(each.file) else (None,))
    ]
    together = grouped(parts, lambda each: (each.again, riot.without_filler(each.file.path), each.start or 0))
    costs = {key: sum(map(_seconds, each)) for key, each in together.items()}
    total = sum(costs.values())
    width, work = runner.width(total), []
    for again, keys in grouped(sorted(together), lambda key: key[0]).items():
        own = [costs[key] for key in keys]
        for batch in portions(keys, own, max(round(width * sum(own) / total), 1), _FILES_PER_TASK):
            share = sum(costs[key] for key in batch) / total
            at_once = not again and (share * min(width, runner.cores) <= 1.5 or total < 2)
            files = [each for key in batch for each in together[key]]
            work.append(functools.partial(read, files, build if at_once else None, max(total / width / 2, 0.2)))
    return work


def read(
    stage: Staging, tables: TableConfig, reader: int, files: Sequence[Unread], build: tasks.Build | None, most_s: float
) -> Read:
    """`most_s` bounds the work that a shard is left with, where its tables are not built here."""
    result, pack = Read(), PackWriter(stage)
    held: dict[tuple[str, int], CatalogEntry] = {}
    records: dict[int, Record] = {}
    keys: set[str | None] = set()
    size, last = 0, CatalogEntry(file="", path="")
    for entry, found in _entries(files, tables, reader, result):
        full = max(len(keys) / catalog.MATCHES_PER_SHARD, size / _HELD_BYTES, len(held) / _HELD_RECORDS)
        if full >= 2 or (full >= 1 and _begins_a_match(entry, last)):
            result.files += _shards(stage, list(held.values()), records, build, most_s)
            held, records, keys, size = {}, {}, set(), 0
        if isinstance(found, Record):
            found = replace(found, name=None)  # it is the same record under any name
            entry.digest = digest(data := encode(found))
            if (entry.path, entry.digest) in held:
                continue
            pack.append(entry, data)
            if not entry.tick_rows:
                records[id(entry)] = found
                size += len(data)
        held[entry.path, entry.digest] = last = entry
        keys.add(entry.own_key)
    result.files += _shards(stage, list(held.values()), records, build, most_s)
    pack.close()
    return result


def _entries(
    files: Sequence[Unread], tables: TableConfig, reader: int, result: Read
) -> Iterator[tuple[CatalogEntry, Record | Rejected]]:
    for unread, raw in zip(files, read_ahead([each.file for each in files]), strict=True):
        file, before, place = printable(raw.path), "", 0
        whole = unread.start is None
        for path, found in file_records(raw, tables) if whole else range_records(raw, unread.start or 0, RANGE_BYTES):
            before, place = path, place + 1 if path == before else unread.start or 0
            entry = CatalogEntry(
                file=file, path=path, revision=unread.revision, run=unread.run, place=place, reader=reader
            )
            if isinstance(found, Rejected):
                entry.match_id = found.match_id
                entry.leave_out(found)
                entry.digest = digest(f"{path.rpartition('/')[2]} {raw.size} {found.match_id} {found}".encode())
                if found.reason == "unreadable" and path == file:
                    result.unreadable.add(file)
                elif found.reason in ("bad_table", "unknown_format", "not_a_match"):
                    result.tables.add(file)
            else:
                entry.describe(found)
                entry.provisional = found.provisional
                entry.tick_rows = sum(len(v) for k, v in (found.match.ticks or {}).items() if k.endswith("t_ms"))
                if unread.again:
                    result.with_records.add(file)
                if entry.source == timelines.NAME:
                    result.tables.add(file)
                if found.notice:
                    result.notices[path, found.notice] = None
            yield entry, found


def _begins_a_match(entry: CatalogEntry, last: CatalogEntry) -> bool:
    return entry.name != last.name if entry.name else entry.part != BODY and entry.own_key != last.own_key


def _shards(
    stage: Staging, entries: list[CatalogEntry], records: dict[int, Record], build: tasks.Build | None, most_s: float
) -> list[TableFile]:
    """Ticks are too large to hold until a match's other half comes."""
    at_hand = grouped(catalog.paired(entries), lambda family: bool(build) and not any(e.tick_rows for e in family))
    files = catalog.unbuilt(stage, catalog.cut(at_hand.get(False, ()), most_s))
    for families in catalog.cut(at_hand.get(True, ()), float("inf")) if build else ():
        assert build is not None
        found = ([Candidate(entry, records[id(entry)]) for entry in family] for family in build.kept(families))
        files += build.tables(ShardWriter(stage), families, ((each, assemble(each)) for each in found))
    return files


def _is_huge(file: RawFile) -> bool:
    return file.size > 2 * RANGE_BYTES and divisible(file)


def _seconds(unread: Unread) -> float:
    path, size = unread.file.path, unread.file.size
    if unread.start is not None:
        return _BYTE_S * min(size - unread.start, RANGE_BYTES)
    packed = path.endswith((".gz", ".zst", ".bz2", ".xz", ".zip", ".tgz"))
    return _FILE_S + size * (_PACKED_BYTE_S if packed else _PARQUET_BYTE_S if path.endswith(".parquet") else _BYTE_S)

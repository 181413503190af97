"""The work of each stage. A task reads and writes files itself, and returns only their names and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.documents import file_records
from kingmaker.pipelines.ingest.files.listing import RawFile, read_ahead
from kingmaker.pipelines.ingest.sources.record import digest, encode
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.lake import packs
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.lake.layout import CatalogEntry
from kingmaker.pipelines.lake.manifest import SampleSet, TableFile
from kingmaker.pipelines.lake.shards import ShardWriter, Staging
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.events import events_table
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.matches import matches_table, played_on, players_table
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.sampling import samples
from kingmaker.pipelines.tables.splits import split_of

# Matches are held until either is reached, then turned into rows together.
_BATCH_MATCHES = 256
_BATCH_TICK_ROWS = 1_000_000

_TABLES = {"matches": matches_table, "players": players_table, "events": events_table, "frames": frames}

Groups = Sequence[list[CatalogEntry]]  # each match's records


@dataclass(frozen=True)
class Unread:
    file: RawFile
    revision: int
    stored: frozenset[tuple[str, int]] = frozenset()  # the path and digest of each record it gave before


@dataclass(frozen=True)
class Splitter:
    settings: LakeConfig
    moved: Mapping[str, str]

    def __call__(self, match: Match) -> str:
        own = split_of(match.game, match.match_id, played_on(match), self.settings.cutoffs)
        return self.moved.get(f"{match.game}/{match.match_id}", own)


def read(stage: Staging, files: Sequence[Unread], tables: TableConfig) -> list[CatalogEntry]:
    """Raw files into one pack of records. A record that the lake has already gets an entry without a pack."""
    entries = []
    name, stream = stage.create("pack")
    with stream:
        for unread, raw in zip(files, read_ahead([each.file for each in files]), strict=True):
            file = printable(raw.path)
            seen: set[tuple[str, int]] = set()
            for path, found in file_records(raw, tables):
                entry = CatalogEntry(file=file, path=path, revision=unread.revision, place=len(seen))
                if isinstance(found, Rejected):
                    entry.match_id = found.match_id
                    entry.leave_out(found)
                else:
                    data = encode(found)
                    entry.describe(found)
                    entry.detail = found.notice
                    entry.digest, entry.provisional = digest(data), found.provisional
                    entry.tick_rows = sum(len(v) for k, v in (found.match.ticks or {}).items() if k.endswith("t_ms"))
                    if (path, entry.digest) in seen:
                        continue
                    seen.add((path, entry.digest))
                    if (path, entry.digest) not in unread.stored:
                        entry.pack = stage.path(name)
                        packs.append(stream, entry, data)
                entries.append(entry)
    return entries


@dataclass
class Built:
    files: list[TableFile]
    usable: list[bool]  # of each group
    rejects: list[list[Rejected | None]]  # of each group's records


def build(stage: Staging, shard: str, groups: Groups, split: Splitter, sets: Mapping[str, SamplingConfig]) -> Built:
    """One game's records into `matches`, `players`, `events`, `frames` and each sample set's class counts."""
    writer, built = ShardWriter(stage, shard), Built([], [], [])
    batch: list[Match] = []
    tick_rows = 0
    for found, match in packs.assembled(stage.lake, groups):
        built.usable.append(match is not None)
        built.rejects.append([each.reject for each in found])
        if match:
            batch.append(match)
            tick_rows += len(match.ticks["t_ms"]) if match.ticks else 0
            _count(writer, match, split, sets)
        if batch and (
            len(batch) >= _BATCH_MATCHES or tick_rows >= _BATCH_TICK_ROWS or len(built.usable) == len(groups)
        ):
            splits = [split(each) for each in batch]
            for table, rows_of in _TABLES.items():
                writer.write(table, rows_of(batch, splits), game=batch[0].game)
            batch, tick_rows = [], 0
    built.files = writer.close()
    return built


def count(
    stage: Staging, shard: str, groups: Groups, split: Splitter, sets: Mapping[str, SamplingConfig]
) -> list[TableFile]:
    """The class counts alone, of matches that are in the tables already."""
    writer = ShardWriter(stage, shard)
    for _, match in packs.assembled(stage.lake, groups):
        if match:
            _count(writer, match, split, sets)
    return writer.close()


def sample(
    stage: Staging, shard: str, groups: Groups, split: Splitter, sets: Mapping[str, SampleSet]
) -> list[TableFile]:
    writer = ShardWriter(stage, shard)
    for _, match in packs.assembled(stage.lake, groups):
        for name, each in sets.items():
            if match and len(rows := samples(match, split(match), each.rates, each.config)):
                writer.write("samples", rows, set=name, game=match.game, split=split(match))
    return writer.close()


def prune(stage: Staging, files: Sequence[tuple[TableFile, str]], match_ids: Sequence[str]) -> list[TableFile]:
    """One shard's files, each given with its path in the lake, again without these matches."""
    filesystem, root = paths.resolve(stage.lake)
    writer = ShardWriter(stage, files[0][0].shard)
    for file, path in files:
        with pq.ParquetFile(f"{root}/{path}", filesystem=filesystem) as parquet:
            for number in range(parquet.num_row_groups):
                rows = parquet.read_row_group(number).filter(~pc.field("match_id").isin(match_ids))
                if len(rows):
                    writer.write(file.table, rows, **file.partitions)
    return writer.close()


def _count(writer: ShardWriter, match: Match, split: Splitter, sets: Mapping[str, SamplingConfig]) -> None:
    for name, config in sets.items() if match.ticks else ():
        if len(rows := count_classes(match, config)):
            writer.write("_census", rows.append_column("split", pa.repeat(split(match), len(rows))), set=name)

"""The later stages' work on one shard. A task reads and writes files itself, and returns only their names."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.assembly import Candidate
from kingmaker.pipelines.ingest.sources.record import digest
from kingmaker.pipelines.lake import catalog, packs
from kingmaker.pipelines.lake.catalog import Family, Shard
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.lake.manifest import SampleSet, TableFile
from kingmaker.pipelines.lake.shards import ShardWriter, Staging
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.events import events_table
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.matches import matches_table, played_on, players_table
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.sampling import hero_row_groups, samples
from kingmaker.pipelines.tables.splits import split_of

# Matches are held until either is reached, then turned into rows together.
_BATCH_MATCHES = 512
_BATCH_TICK_ROWS = 1_000_000
_TABLES = {"matches": matches_table, "players": players_table, "events": events_table, "frames": frames}


@dataclass(frozen=True)
class Build:
    """What a match's rows depend on, besides its records."""

    settings: LakeConfig
    moved: Mapping[str, str]
    removed: Collection[str]
    sets: Mapping[str, SamplingConfig]

    def split(self, match: Match) -> str:
        own = split_of(match.game, match.match_id, played_on(match), self.settings.cutoffs)
        return self.moved.get(f"{match.game}/{match.match_id}", own)

    def kept(self, families: Sequence[Family]) -> list[Family]:
        """Those that may make a match. A removed one's records are let go."""
        for entry in (entry for family in families for entry in family):
            entry.checksum = 0
            if entry.key in self.removed:
                entry.pack, entry.tick_rows = None, 0
                entry.leave_out(Rejected("removed", "the match was removed with `etl --remove`; nothing to do"))
        stored = ([entry for entry in family if entry.key and entry.pack] for family in families)
        return [family for family in stored if family]

    def tables(
        self, writer: ShardWriter, families: Sequence[Family], made: Iterable[tuple[list[Candidate], Match | None]]
    ) -> list[TableFile]:
        """One game's matches into `matches`, `players`, `events`, `frames`, the class counts and the catalog."""
        by_key = {family[0].key: family for family in families}
        batch: list[Match] = []
        tick_rows = 0
        for found, match in made:
            family, rejects = by_key[found[0].label.key], {id(each.label): each.reject for each in found}
            digests = sorted({entry.digest for entry in family})
            checksum = digest(repr((digests, match.winner, match.duration_ms)).encode()) if match else 0
            for entry in family:
                entry.checksum = checksum
                if id(entry) in rejects:
                    entry.leave_out(rejects[id(entry)])
            if match:
                batch.append(match)
                tick_rows += len(match.ticks["t_ms"]) if match.ticks else 0
                self.count(writer, match)
            if len(batch) >= _BATCH_MATCHES or tick_rows >= _BATCH_TICK_ROWS:
                self._write(writer, batch)
                batch, tick_rows = [], 0
        self._write(writer, batch)
        return catalog.write_catalog(writer, families)

    def count(self, writer: ShardWriter, match: Match) -> None:
        for name, config in self.sets.items() if match.ticks else ():
            if len(rows := count_classes(match, config)):
                writer.write("_census", rows.append_column("split", pa.repeat(self.split(match), len(rows))), set=name)

    def _write(self, writer: ShardWriter, batch: Sequence[Match]) -> None:
        splits = [self.split(match) for match in batch]
        for table, rows_of in _TABLES.items() if batch else ():
            writer.write(table, rows_of(batch, splits), game=batch[0].game)


def build(stage: Staging, shards: Sequence[Shard], how: Build, spoilt: Collection[str]) -> list[TableFile]:
    """These shards as one, from their stored records. Those in `spoilt` packs are stored anew."""
    families = [family for shard in shards for family in shard.families(stage.lake)]
    kept = how.kept(families)
    packs.repack(stage, [entry for family in families for entry in family if entry.pack in spoilt])
    return how.tables(ShardWriter(stage), families, packs.assembled(stage.lake, kept))


def divide(stage: Staging, path: str, most_s: float) -> list[TableFile]:
    """The one catalog of a lake of format 1 or 2, into shards."""
    entries = catalog.entries_of(catalog.read_table(stage.lake, path))
    return catalog.unbuilt(stage, catalog.cut(catalog.families_of(entries), most_s))


def count(stage: Staging, shard: Shard, how: Build) -> list[TableFile]:
    """The class counts alone, of matches that are in the tables already."""
    writer = ShardWriter(stage, shard.name)
    for match in _matches(stage, shard):
        how.count(writer, match)
    return writer.close()


def sample(
    stage: Staging, shard: Shard, how: Build, sets: Mapping[str, SampleSet], counts: ds.Dataset
) -> list[TableFile]:
    """`counts` are the shard's, and say which matches a set has any use for."""
    writer = ShardWriter(stage, shard.name)
    for name, each in sets.items():
        admitted = counts.to_table(["match_id"], (pc.field("set") == name) & pc.field("admitted"))
        matches = _matches(stage, shard, set(admitted["match_id"].to_pylist()))
        tables = (samples(match, how.split(match), each.rates, each.config) for match in matches)
        for rows in hero_row_groups(tables):
            writer.write("samples", rows, set=name, game=rows["game"][0].as_py(), split=rows["split"][0].as_py())
    return writer.close()


def prune(stage: Staging, shard: Shard, files: Sequence[tuple[TableFile, str]]) -> list[TableFile]:
    """A shard's catalog as it now is, and these files, each given with its path, without the matches that are gone."""
    filesystem, root = paths.resolve(stage.lake)
    writer, families = ShardWriter(stage, shard.name), shard.families(stage.lake)
    staying = pa.array([family[0].match_id for family in families if family[0].checksum], pa.string())
    for file, path in files:
        with pq.ParquetFile(f"{root}/{path}", filesystem=filesystem) as parquet:
            for number in range(parquet.num_row_groups):
                rows = parquet.read_row_group(number, use_threads=False)
                writer.write(file.table, rows.filter(pc.is_in(rows["match_id"], staying)), **file.partitions)
    return catalog.write_catalog(writer, families)


def _matches(stage: Staging, shard: Shard, only: Collection[str] | None = None) -> Iterator[Match]:
    families = [each for each in shard.families(stage.lake) if only is None or each[0].match_id in only]
    usable = [[entry for entry in family if entry.pack] for family in families if family[0].checksum]
    return (match for _, match in packs.assembled(stage.lake, usable) if match)

"""Reading a lake, as one manifest has it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow import fs

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.lake import packs
from kingmaker.pipelines.lake.catalog import entries_of
from kingmaker.pipelines.lake.layout import SCHEMAS
from kingmaker.pipelines.lake.manifest import SampleSet, TableFile
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.lake.snapshots import Snapshot
from kingmaker.pipelines.match.model import Match


class Lake:
    """For as long as it or one of its data sets lives, it keeps its files, whatever runs commit."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = paths.absolute(location)
        filesystem, self.root = paths.resolve(self.location)
        snapshot = Snapshot(filesystem, self.root)
        self.filesystem, manifest = fs.PyFileSystem(snapshot), snapshot.manifest
        if manifest is None:
            raise KingmakerError(
                f"{os.fspath(location)} is not a lake; make one with `kingmaker etl RAW... --out LAKE`"
            )
        self.manifest = manifest
        self.fingerprint = manifest.fingerprint

    def files(self, table: str, **partitions: str) -> list[str]:
        return [f"{self.root}/{file.path}" for file in self._files(table, partitions)]

    def dataset(self, table: str, **partitions: str) -> ds.Dataset:
        files = self._files(table, partitions)
        return dataset_of(table, files, [f"{self.root}/{file.path}" for file in files], self.filesystem)

    def select(self, selection: Selection) -> pa.Table:
        """Rows of `matches`, all of one game and mode, in order of id."""
        return selection.apply(self.dataset("matches").to_table())

    def sample_set(self, name: str) -> SampleSet:
        if name not in self.manifest.sets:
            raise KingmakerError(f"the lake has no sample set {name!r}; it has {', '.join(self.manifest.sets)}")
        return self.manifest.sets[name]

    def hero_names(self, game: str, hero_list: str | Path | None = None) -> HeroNames:
        named = self.dataset("players", game=game).to_table(["hero", "hero_name"], pc.field("hero_name").is_valid())
        seen = named.group_by("hero").aggregate([("hero_name", "max")]).to_pydict()
        return HeroNames(game, hero_list, dict(zip(seen["hero"], seen["hero_name_max"], strict=True)))

    def matches(self, game: str, match_ids: Iterable[str]) -> Iterator[Match]:
        """Whole matches from the stored records, one at a time."""
        keys = pa.array([f"{game}/{match_id}" for match_id in match_ids], pa.string())
        entries = entries_of(
            self.dataset("_catalog").to_table(filter=pc.field("key").isin(keys) & pc.field("pack").is_valid())
        )
        for _, match in packs.assembled(self.location, grouped(entries, lambda entry: entry.key).values()):
            if match:
                yield match

    def _files(self, table: str, partitions: dict[str, str]) -> list[TableFile]:
        return [
            file
            for file in self.manifest.files
            if file.table == table and file.rows and partitions.items() <= file.partitions.items()
        ]


def dataset_of(table: str, files: Sequence[TableFile], locations: Sequence[str], filesystem: object) -> ds.Dataset:
    conditions = [pc.scalar(True) for _ in files]
    for number, file in enumerate(files):
        for key, value in file.partitions.items():
            conditions[number] &= pc.field(key) == value
    return ds.FileSystemDataset.from_paths(locations, SCHEMAS[table], ds.ParquetFileFormat(), filesystem, conditions)

"""Changing a lake so that a run stopped at any moment leaves the previous lake whole.

New files are written to a staging folder, moved beside the old ones when all are complete, and made part of the lake
by one replacement of the manifest. Whatever the manifest does not name is then swept away, by this run or the next.
"""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import fs

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.lake.lake import Lake, dataset_of
from kingmaker.pipelines.lake.layout import PACKS, PUBLIC, SCHEMAS, STAGING
from kingmaker.pipelines.lake.lock import LOCK, locked
from kingmaker.pipelines.lake.manifest import MANIFEST, Manifest, TableFile, read_manifest
from kingmaker.pipelines.lake.shards import ShardWriter, Staging

_OURS = re.compile(r"[0-9a-f]{32}\.(parquet|pack)")


class Transaction:
    """`manifest` is this run's own copy: change it, then `commit`."""

    def __init__(self, lake: Lake, stage: Staging, check_lock: Callable[[], None]) -> None:
        self.lake, self.stage, self.manifest = lake, stage, lake.manifest
        self._committed = {file.name for file in lake.manifest.files}
        self._check_lock = check_lock

    def path(self, file: TableFile) -> str:
        """Where the file now lies within the lake."""
        return file.path if file.name in self._committed else self.stage.path(file.name)

    def read(self, table: str, columns: list[str] | None = None, **partitions: str) -> pa.Table:
        """With this run's changes so far."""
        files = [f for f in self.manifest.files if f.table == table and partitions.items() <= f.partitions.items()]
        locations = [f"{self.lake.root}/{self.path(file)}" for file in files]
        return dataset_of(table, files, locations, self.lake.filesystem).to_table(columns)

    def drop(self, unwanted: Callable[[TableFile], bool]) -> None:
        self.manifest.files = [file for file in self.manifest.files if not unwanted(file)]

    def rewrite(self, table: str, rows: pa.Table) -> None:
        self.drop(lambda file: file.table == table)
        writer = ShardWriter(self.stage, None)
        writer.write(table, rows)
        self.manifest.files += writer.close()

    def commit(self, catalog: pa.Table | None = None) -> None:
        """`catalog`, where it changed, may name packs that are still staged."""
        moves = {}
        if catalog is not None:
            staged = self.stage.path("")
            new_packs = [pack for pack in catalog["pack"].drop_null().unique().to_pylist() if pack.startswith(staged)]
            moves = {pack: f"{PACKS}/{pack.removeprefix(staged)}" for pack in new_packs}
            packs = pc.replace_substring(catalog["pack"], staged, f"{PACKS}/")
            self.rewrite("_catalog", catalog.set_column(catalog.schema.get_field_index("pack"), "pack", packs))
        # A table without rows still has one file, so that any Parquet reader finds its columns.
        filled = {file.table for file in self.manifest.files if file.rows}
        self.drop(lambda file: not file.rows and (file.table in filled or bool(file.partitions)))
        for table in set(PUBLIC) - {file.table for file in self.manifest.files}:
            self.rewrite(table, SCHEMAS[table].empty_table())
        self.manifest.files.sort(key=lambda file: (file.table, file.shard or "", file.path))
        moves |= {self.path(file): file.path for file in self.manifest.files if file.name not in self._committed}
        _publish(self.stage, self.manifest, moves, self._check_lock)


@contextlib.contextmanager
def transaction(location: str | os.PathLike[str], new: Manifest | None = None) -> Iterator[Transaction]:
    """With `new`, a missing or empty folder becomes a lake with that manifest."""
    stage = Staging(paths.absolute(location), uuid.uuid4().hex)
    filesystem, root = paths.resolve(location)
    if new is None:
        Lake(location)
    elif read_manifest(filesystem, root) is None:
        _refuse_foreign_folder(filesystem, root)
        filesystem.create_dir(root)
    with locked(filesystem, root) as check_lock:
        if new is not None and read_manifest(filesystem, root) is None:
            filesystem.create_dir(f"{root}/{stage.path('')}")
            _publish(stage, new, {}, check_lock)
        _sweep(Lake(location))
        filesystem.create_dir(f"{root}/{stage.path('')}")
        try:
            yield Transaction(Lake(location), stage, check_lock)
        finally:
            check_lock()
            _sweep(Lake(location))


def _refuse_foreign_folder(filesystem: fs.FileSystem, root: str) -> None:
    if filesystem.get_file_info(root).is_file:
        raise KingmakerError(f"{root} is a file; give --out a lake, or a new or empty folder")
    held = {info.base_name for info in filesystem.get_file_info(fs.FileSelector(root, allow_not_found=True))}
    # A first run can be killed, or still be starting, between taking the lock and writing the manifest.
    if held and not (LOCK in held and held <= {LOCK, STAGING}) and MANIFEST not in held:
        raise KingmakerError(f"{root} holds other files and is not a lake; give --out a new or empty folder")


def _publish(stage: Staging, manifest: Manifest, moves: dict[str, str], check_lock: Callable[[], None]) -> None:
    filesystem, root = paths.resolve(stage.lake)
    name, stream = stage.create("json")
    with stream:
        stream.write(manifest.encode())
    _flush(filesystem, [f"{root}/{path}" for path in (*moves, stage.path(name))])
    folders = {f"{root}/{target}".rpartition("/")[0] for target in moves.values()}
    for folder in folders:
        filesystem.create_dir(folder)
    with ThreadPoolExecutor(16) as pool:  # on an object store each move is a copy and a delete
        list(pool.map(lambda source: filesystem.move(f"{root}/{source}", f"{root}/{moves[source]}"), moves))
    _flush(filesystem, list(folders))
    check_lock()
    filesystem.move(f"{root}/{stage.path(name)}", f"{root}/{MANIFEST}")
    _flush(filesystem, [root])


def _flush(filesystem: fs.FileSystem, locations: list[str]) -> None:
    """So that a power cut cannot leave a manifest that names data which never reached the disk."""
    for location in locations if isinstance(filesystem, fs.LocalFileSystem) else ():
        descriptor = os.open(location, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sweep(lake: Lake) -> None:
    """Only files with the names that runs give them are ever deleted."""
    packs = lake.dataset("_catalog").to_table(["pack"])["pack"].unique().to_pylist()
    wanted = {f"{lake.root}/{path}" for path in (*packs, *(file.path for file in lake.manifest.files))}
    for folder in (*SCHEMAS, PACKS):
        for info in lake.filesystem.get_file_info(fs.FileSelector(f"{lake.root}/{folder}", True, recursive=True)):
            if _OURS.fullmatch(info.base_name) and info.path not in wanted:
                lake.filesystem.delete_file(info.path)
    with contextlib.suppress(OSError):  # absent, or a killed run's tasks are still writing there
        lake.filesystem.delete_dir(f"{lake.root}/{STAGING}")

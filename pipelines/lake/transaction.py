"""Changing a lake so that a run stopped at any moment leaves the previous lake whole.

New files are written to a staging folder, moved beside the old ones when all are complete, and made part of the lake
by one replacement of the manifest. Whatever the manifest does not name is then swept away, by this run or a
later one, once no reader can need it.
"""

import contextlib
import os
import re
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.lake.lake import Lake, dataset_of
from kingmaker.pipelines.lake.layout import PACKS, PUBLIC, SCHEMAS, STAGING
from kingmaker.pipelines.lake.lock import LOCK, locked
from kingmaker.pipelines.lake.manifest import FORMAT_VERSION, MANIFEST, Manifest, TableFile, read_manifest
from kingmaker.pipelines.lake.shards import ShardWriter, Staging
from kingmaker.pipelines.lake.snapshots import RETIRED, keep_manifest, manifests_in_use

_OURS = re.compile(r"[0-9a-f]{32}\.(parquet|pack)")


class Transaction:
    """`manifest` is this run's own copy: change it, then `commit`."""

    def __init__(self, manifest: Manifest, stage: Staging, check_lock: Callable[[], None]) -> None:
        self.manifest, self.stage, self._check_lock = manifest, stage, check_lock
        self._filesystem, self._root = paths.resolve(stage.lake)
        self._committed, self._packs = {file.name for file in manifest.files}, _packs(manifest)

    def path(self, file: TableFile) -> str:
        """Where the file now lies within the lake."""
        return file.path if file.name in self._committed else self.stage.path(file.name)

    def dataset(self, table: str, files: Sequence[TableFile] | None = None, **partitions: str) -> ds.Dataset:
        """With this run's changes so far."""
        if files is None:
            files = [f for f in self.manifest.files if f.table == table and partitions.items() <= f.partitions.items()]
        return dataset_of(table, files, [f"{self._root}/{self.path(file)}" for file in files], self._filesystem)

    def pack_sizes(self) -> dict[str, int]:
        infos = self._filesystem.get_file_info(fs.FileSelector(f"{self._root}/{PACKS}", allow_not_found=True))
        return {f"{PACKS}/{info.base_name}": info.size for info in infos if info.is_file}

    def drop(self, unwanted: Callable[[TableFile], bool]) -> None:
        self.manifest.files = [file for file in self.manifest.files if not unwanted(file)]

    def staged(self, table: str, rows: pa.Table) -> list[TableFile]:
        writer = ShardWriter(self.stage, None)
        writer.write(table, rows)
        return writer.close()

    def commit(self) -> None:
        # A table without rows still has one file, so that any Parquet reader finds its columns.
        files = self.manifest.files
        filled = {file.table for file in files if file.rows}
        files = [file for file in files if file.rows or not (file.table in filled or file.partitions)]
        for table in set(PUBLIC) - {file.table for file in files}:
            files += self.staged(table, SCHEMAS[table].empty_table())
        # In an order that the same matches always have, so that a seed trains the same model.
        firsts = {file.shard: file.index.first for file in files if file.index}
        self.manifest.files = sorted(files, key=lambda f: (f.table, firsts.get(f.shard, ""), *f.partitions.values()))
        moves = {self.path(file): file.path for file in files if file.name not in self._committed}
        _flush(self._filesystem, [f"{self._root}/{path}" for path in (*_packs(self.manifest) - self._packs, PACKS)])
        keep_manifest(self._filesystem, self._root)
        _publish(self.stage, self.manifest, moves, self._check_lock)


@contextlib.contextmanager
def transaction(location: str | os.PathLike[str], new: Manifest | None = None) -> Iterator[Transaction]:
    """With `new`, a missing or empty folder becomes a lake with that manifest."""
    stage = Staging(paths.absolute(location), uuid.uuid4().hex)
    filesystem, root = paths.resolve(location)
    if not filesystem.get_file_info(f"{root}/{MANIFEST}").is_file:
        if new is None:
            Lake(location)  # which says that there is none
        _refuse_foreign_folder(filesystem, root)
        filesystem.create_dir(root)
    else:
        read_manifest(filesystem, root)  # another program's is refused before a lock is left beside it
    with locked(filesystem, root) as check_lock:
        if new is not None and not filesystem.get_file_info(f"{root}/{MANIFEST}").is_file:
            filesystem.create_dir(f"{root}/{stage.path('')}")
            _publish(stage, new, {}, check_lock)
        manifest = _sweep(filesystem, root)
        for folder in (stage.path(""), PACKS):
            filesystem.create_dir(f"{root}/{folder}")
        try:
            yield Transaction(manifest, stage, check_lock)
        finally:  # a store that is lost must not hide the run's own error
            with contextlib.suppress(*(KingmakerError, OSError) if sys.exception() else ()):
                check_lock()
                _sweep(filesystem, root)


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


def _packs(manifest: Manifest) -> set[str]:
    return {pack for file in manifest.files if file.index for pack in file.index.packs}


def _sweep(filesystem: fs.FileSystem, root: str) -> Manifest:
    """Only files with the names that runs give them are ever moved or deleted. Returns the lake's manifest."""
    manifest = read_manifest(filesystem, root)
    assert manifest is not None
    current = {file.name for file in manifest.files}
    needed, has_all_packs = set(), False
    for each in chain([manifest], manifests_in_use(filesystem, root)):
        needed |= {file.name for file in each.files} | {pack.rpartition("/")[2] for pack in _packs(each)}
        has_all_packs |= each.kingmaker_lake < FORMAT_VERSION  # its manifest does not name them
    for folder in (RETIRED, *SCHEMAS, *[PACKS] * (not has_all_packs)):
        for info in filesystem.get_file_info(fs.FileSelector(f"{root}/{folder}", True, recursive=True)):
            if info.base_name in current or not _OURS.fullmatch(info.base_name):
                continue
            if info.base_name not in needed:
                filesystem.delete_file(info.path)
            elif folder in PUBLIC:
                filesystem.move(info.path, f"{root}/{RETIRED}/{info.base_name}")
    with contextlib.suppress(OSError):  # absent, or a killed run's tasks are still writing there
        filesystem.delete_dir(f"{root}/{STAGING}")
    return manifest

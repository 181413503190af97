"""A reader keeps the lake that it opened, whatever runs commit meanwhile.

A run moves the table files that it replaces to `_retired/`, where plain readers do not look, and keeps the manifest
that named them. On a disk a reader holds a shared lock on its manifest; on an object store manifests are kept a week.
"""

import contextlib
import fcntl
import io
import os
import time
import uuid
import weakref
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import fs

from kingmaker.pipelines.lake.manifest import MANIFEST, Manifest, read_manifest

RETIRED = "_retired"
KEPT_S = 7 * 86_400


class Snapshot(fs.FSSpecHandler):
    """A file system in which the files of one manifest stay where that manifest has them.

    It only reads. The base class is for the methods that Arrow requires and never calls here.
    """

    def __init__(self, filesystem: fs.FileSystem, root: str) -> None:
        self._filesystem, self._root = filesystem, root
        self._local = isinstance(filesystem, fs.LocalFileSystem)
        path = f"{root}/{MANIFEST}"
        while True:
            with contextlib.suppress(OSError):  # no lake, or a disk without locks
                if self._local:
                    held = os.open(path, os.O_RDONLY)
                    weakref.finalize(self, os.close, held)
                    fcntl.flock(held, fcntl.LOCK_SH)
                    self.manifest = read_manifest(filesystem, root)
                    if os.path.samestat(os.fstat(held), os.stat(path)):
                        return
                    continue  # a run committed just then
            self.manifest = read_manifest(filesystem, root)
            return

    def __getstate__(self) -> dict[str, Any]:
        """Workers rely on the lock of the process that opened the lake."""
        return vars(self) | {"manifest": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._root == other._root

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = object.__hash__

    def get_type_name(self) -> str:
        return "lake"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return self._filesystem.get_file_info(paths)

    def open_input_file(self, path: str) -> pa.NativeFile:
        places = [path, f"{self._root}/{RETIRED}/{path.rpartition('/')[2]}"]
        if self._local:
            return _first_of(self._filesystem, places)
        return pa.PythonFile(_Followed(self._filesystem, places), "r")

    open_input_stream = open_input_file


def _first_of(filesystem: fs.FileSystem, places: list[str]) -> pa.NativeFile:
    try:
        return filesystem.open_input_file(places[0])
    except FileNotFoundError:
        with contextlib.suppress(FileNotFoundError):
            return filesystem.open_input_file(places[1])
        raise


class _Followed(io.RawIOBase):
    """Unlike an open file on a disk, an object can go in mid-read."""

    def __init__(self, filesystem: fs.FileSystem, places: list[str]) -> None:
        self._filesystem, self._places = filesystem, places
        self._file = _first_of(filesystem, places)

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        at = self._file.tell()
        try:
            return self._file.read(None if size < 0 else size)
        except OSError:
            self._file = _first_of(self._filesystem, self._places)
            self._file.seek(at)
            return self._file.read(None if size < 0 else size)


def keep_manifest(filesystem: fs.FileSystem, root: str) -> None:
    """Called before it is replaced. A link is the same file, and so shows its readers' locks."""
    filesystem.create_dir(f"{root}/{RETIRED}")
    current, kept = f"{root}/{MANIFEST}", f"{root}/{RETIRED}/{uuid.uuid4().hex}"
    with contextlib.suppress(OSError):  # a disk without links
        if isinstance(filesystem, fs.LocalFileSystem):
            os.link(current, f"{kept}.held")
            return
    filesystem.copy_file(current, f"{kept}.dated")


def manifests_in_use(filesystem: fs.FileSystem, root: str) -> Iterator[Manifest]:
    """The earlier ones that a reader may still have. The others are deleted."""
    for info in filesystem.get_file_info(fs.FileSelector(f"{root}/{RETIRED}", allow_not_found=True)):
        if info.extension not in ("held", "dated"):
            continue
        if _is_held(info.path) if info.extension == "held" else time.time() - info.mtime.timestamp() < KEPT_S:
            if manifest := read_manifest(filesystem, f"{root}/{RETIRED}", info.base_name):
                yield manifest
        else:
            filesystem.delete_file(info.path)


def _is_held(path: str) -> bool:
    with contextlib.suppress(FileNotFoundError), open(path, "r+b") as file:  # in a lake copied to a store, it is not
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:  # a disk without locks
            return time.time() - os.stat(path).st_ctime < KEPT_S
    return False

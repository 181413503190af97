"""From files, folders and globs to the files themselves."""

import fnmatch
import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyarrow import fs

from pipelines import paths
from pipelines.errors import KingmakerError


class RawFile(NamedTuple):
    path: str
    size: int
    modified_ns: int


def list_files(locations: Sequence[str | os.PathLike[str]], leave_out: str | None = None) -> list[RawFile]:
    """Each file once, sorted. `leave_out` is a folder not to enter: the lake, where it lies among its input."""
    found: dict[str, RawFile] = {}
    for location in locations:
        name = paths.absolute(location)
        files = list(_remote(name) if "://" in name else _local(name, leave_out))
        if not files and not os.path.isdir(name):
            raise KingmakerError(f"{os.fspath(location)}: no such file or folder, and no file matches it")
        found |= {file.path: file for file in files if not (leave_out and file.path.startswith(f"{leave_out}/"))}
    return sorted(found.values())


def _local(name: str, leave_out: str | None) -> Iterator[RawFile]:
    pending = [name] if os.path.lexists(name) else glob.glob(name, recursive=True)
    entered = set()  # links can lead in a circle
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                yield RawFile(path, status.st_size, status.st_mtime_ns)
            elif path != leave_out and (status.st_dev, status.st_ino) not in entered:
                entered.add((status.st_dev, status.st_ino))
                pending += [f"{path}/{child}" for child in sorted(os.listdir(path), reverse=True)]
        except OSError:
            yield RawFile(path, 0, 0)  # reading it gives the cause, as a reject


def _remote(name: str) -> Iterator[RawFile]:
    magic = re.search(r"[*?\[]", name)
    root = name[: magic.start()].rpartition("/")[0] if magic else name
    filesystem, path = paths.resolve(root)
    info = filesystem.get_file_info(path)
    infos = [info] if info.is_file else filesystem.get_file_info(fs.FileSelector(path, True, recursive=True))
    for each in infos:
        uri = root + each.path.removeprefix(path)
        if each.is_file and (not magic or any(fnmatch.fnmatchcase(uri, p) for p in (name, f"{name}/*"))):
            yield RawFile(uri, each.size, each.mtime_ns or 0)

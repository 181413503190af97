"""From files, folders and globs to the files themselves."""

import contextlib
import fnmatch
import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyarrow import fs

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError

_AHEAD, _AHEAD_BYTES = 32, 1 << 20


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


def read_ahead(files: Sequence[RawFile]) -> Iterator[RawFile]:
    """The files in turn, with the next few on their way from the disk: one small file at a time leaves it idle."""
    for start in range(0, len(files), _AHEAD):
        for file in files[start + _AHEAD * (start > 0) : start + 2 * _AHEAD] if hasattr(os, "posix_fadvise") else ():
            with contextlib.suppress(OSError):  # remote or unreadable; reading it tells which
                descriptor = os.open(file.path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.posix_fadvise(descriptor, 0, _AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(descriptor)
        yield from files[start : start + _AHEAD]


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


def _remote(name: str) -> list[RawFile]:
    """As on a disk, a name is a pattern only if nothing has that very name."""
    files = _under(name)
    if files or not (magic := re.search(r"[*?\[]", name)):
        return files
    root = name[: magic.start()].rpartition("/")[0]
    return [file for file in _under(root) if _matches(file.path.split("/"), name.split("/"))]


def _under(location: str) -> list[RawFile]:
    filesystem, path = paths.resolve(location)
    info = filesystem.get_file_info(path)
    infos = [info] if info.is_file else filesystem.get_file_info(fs.FileSelector(path, True, recursive=True))
    return [
        RawFile(location + each.path.removeprefix(path), each.size, each.mtime_ns or 0)
        for each in infos
        if each.is_file
    ]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether the pattern names this file or a folder above it. Only `**` crosses a slash."""
    if not (parts and pattern):
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])

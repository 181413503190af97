"""Records in the lake: each compressed on its own, so that one can be read without its neighbours."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from pipelines import paths
from pipelines.assembly import Found, assemble
from pipelines.errors import KingmakerError
from pipelines.lake.layout import Entry
from pipelines.match import Match
from pipelines.sources.encoding import decode, digest

_CODEC = pa.Codec("zstd", 1)
_WINDOW = 1 << 18  # neighbours are fetched together, which matters on an object store
_OPEN_PACKS = 16


def append(stream: pa.NativeFile, entry: Entry, data: bytes) -> None:
    entry.offset, entry.size = stream.tell(), len(data)
    entry.length = stream.write(_CODEC.compress(data))


def assembled(root: str, groups: Iterable[list[Entry]]) -> Iterator[tuple[list[Found], Match | None]]:
    """The match that each group of records makes. `root` is the lake; each `pack` is a path within it."""
    filesystem, path = paths.resolve(root)
    windows: dict[str | None, tuple[Any, int, pa.Buffer]] = {}

    def record(entry: Entry) -> Found:
        file, start, window = windows.pop(entry.pack, None) or (
            filesystem.open_input_file(f"{path}/{entry.pack}"),
            0,
            b"",
        )
        if not start <= entry.offset <= start + len(window) - entry.length:
            start, window = entry.offset, file.read_at(max(entry.length, _WINDOW), entry.offset)
        windows[entry.pack] = (file, start, window)
        if len(windows) > _OPEN_PACKS:
            del windows[next(iter(windows))]
        stored = memoryview(window)[entry.offset - start : entry.offset - start + entry.length]
        with contextlib.suppress(OSError):
            if digest(data := _CODEC.decompress(stored, entry.size)) == entry.digest:
                return Found(entry, decode(data))
        raise KingmakerError(f"{root}/{entry.pack} is damaged; restore it from a backup")

    for group in groups:
        found = [record(entry) for entry in group]
        yield found, assemble(found)

"""Records in the lake: each compressed on its own, so that one can be read without its neighbours."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.assembly import Candidate, assemble
from kingmaker.pipelines.ingest.sources.record import decode, digest
from kingmaker.pipelines.lake.layout import CatalogEntry
from kingmaker.pipelines.match.model import Match

_CODEC = pa.Codec("zstd", 1)
_WINDOW = 1 << 18  # neighbours are fetched together, which matters on an object store
_OPEN_PACKS = 16


def append(stream: pa.NativeFile, entry: CatalogEntry, data: bytes) -> None:
    entry.offset, entry.size = stream.tell(), len(data)
    entry.length = stream.write(_CODEC.compress(data))


def assembled(root: str, groups: Iterable[list[CatalogEntry]]) -> Iterator[tuple[list[Candidate], Match | None]]:
    """The match that each group of records makes. `root` is the lake; each `pack` is a path within it."""
    filesystem, path = paths.resolve(root)
    windows: dict[str | None, tuple[Any, int, pa.Buffer]] = {}

    def record(entry: CatalogEntry) -> Candidate:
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
                return Candidate(entry, decode(data))
        raise KingmakerError(f"{root}/{entry.pack} is damaged; restore it from a backup")

    for group in groups:
        found = [record(entry) for entry in group]
        yield found, assemble(found)

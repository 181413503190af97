"""Records in the lake: each compressed on its own, so that one can be read without its neighbours."""

import contextlib
import functools
import io
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.ingest.assembly import Candidate, assemble
from kingmaker.pipelines.ingest.sources.record import decode, digest
from kingmaker.pipelines.lake.layout import PACKS, CatalogEntry
from kingmaker.pipelines.lake.shards import FILE_BYTES, Staging
from kingmaker.pipelines.match.model import Match

_CODEC = pa.Codec("zstd", 1)
_WINDOW = 1 << 18  # neighbours are fetched together, which matters on an object store
_OPEN_PACKS = 16


class PackWriter:
    """It writes where the pack will stay: a pack is part of the lake only once a manifest names it."""

    def __init__(self, stage: Staging) -> None:
        self._lake, self._name = stage.lake, ""
        self._stream: pa.NativeFile | None = None

    def append(self, entry: CatalogEntry, data: bytes) -> None:
        if self._stream is None or self._stream.tell() > FILE_BYTES:
            self.close()
            filesystem, root = paths.resolve(self._lake)
            self._name = f"{PACKS}/{uuid.uuid4().hex}.pack"
            self._stream = filesystem.open_output_stream(f"{root}/{self._name}", buffer_size=1 << 20)
        entry.pack, entry.offset, entry.size = self._name, self._stream.tell(), len(data)
        entry.length = self._stream.write(_CODEC.compress(data))

    def close(self) -> None:
        if self._stream:
            self._stream.close()


def repack(stage: Staging, entries: Sequence[CatalogEntry]) -> None:
    stored, writer = _reader(stage.lake), PackWriter(stage)
    for first, *copies in grouped(entries, lambda entry: entry.digest).values():
        writer.append(first, stored(first))
        for copy in copies:
            copy.pack, copy.offset, copy.length = first.pack, first.offset, first.length
    writer.close()


def assembled(root: str, groups: Iterable[list[CatalogEntry]]) -> Iterator[tuple[list[Candidate], Match | None]]:
    """The match that each group of records makes. `root` is the lake; each `pack` is a path within it."""
    stored = _reader(root)
    for group in groups:
        found = [Candidate(entry, decode(stored(entry))) for entry in group]
        yield found, assemble(found)


def _reader(root: str) -> Callable[[CatalogEntry], bytes]:
    filesystem, path = paths.resolve(root)

    @functools.lru_cache(_OPEN_PACKS)
    def opened(pack: str) -> io.BufferedReader:
        return io.BufferedReader(filesystem.open_input_file(f"{path}/{pack}"), _WINDOW)

    def record(entry: CatalogEntry) -> bytes:
        pack = opened(entry.pack)
        pack.seek(entry.offset)
        stored = pack.read(entry.length)
        with contextlib.suppress(OSError):
            if digest(data := _CODEC.decompress(stored, entry.size)) == entry.digest:
                return data
        raise KingmakerError(f"{root}/{entry.pack} is damaged; restore it from a backup")

    return record

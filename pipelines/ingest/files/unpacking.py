"""The plain files inside a file, through any layers of compression and archive. Nothing is written to disk."""

import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from kingmaker.pipelines.base import limits, paths
from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.files.listing import RawFile

# What a damaged stream raises, whichever library reads it.
DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile, pa.ArrowException)

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bz2", b"\xfd7zXZ": "xz"}
_WORKBOOK_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/")  # an xlsx is a zip that starts with one
_BUFFER = 1 << 18
_REMOTE_BUFFER = 1 << 23  # each filling is one request

Member = tuple[str, io.BufferedReader | Rejected]


def members(file: RawFile) -> Iterator[Member]:
    """Each plain file's path and stream, which is valid until the next is asked for, or why it cannot be read."""
    path = printable(file.path)
    try:
        stream = opened(file)
    except OSError as error:
        yield path, Rejected("unreadable", f"{error.strerror or error}; it is tried again on the next run")
    except Rejected as error:
        yield path, error
    else:
        with stream:
            allowance = min(limits.FILE_BYTES, max(limits.EXPANSION_GRACE_BYTES, limits.EXPANSION * file.size))
            yield from _unpacked(path, stream, [allowance] * limits.ARCHIVE_NESTING, 0)


def whole(stream: io.BufferedReader, start: bytes = b"") -> bytes:
    """All that is left of a stream, after `start`."""
    pieces, size = [start], len(start)
    while size <= limits.DOCUMENT_BYTES and (piece := stream.read(1 << 22)):
        pieces.append(piece)
        size += len(piece)
    if size > limits.DOCUMENT_BYTES:
        raise too_large()
    return b"".join(pieces)


def too_large() -> Rejected:
    return Rejected("over_limit", f"one document is over {limits.DOCUMENT_BYTES >> 20} MB; save one match to a line")


def damaged(error: Exception) -> Rejected:
    return Rejected("damaged_archive", f"{error}; copy or download the file again")


def opened(file: RawFile) -> io.BufferedReader:
    if file.size > limits.FILE_BYTES:
        raise Rejected("over_limit", f"the file is over {limits.FILE_BYTES >> 30} GB; split it")
    if "://" in file.path:
        return io.BufferedReader(_Remote(file.path), min(file.size + 1, _REMOTE_BUFFER))
    if not stat.S_ISREG(os.stat(file.path).st_mode):  # opening a pipe would wait for ever
        raise Rejected("unknown_format", "not a regular file; move it out of the input")
    return io.BufferedReader(io.FileIO(file.path), _BUFFER)


class _Remote(io.RawIOBase):
    """A store that fails in mid-file stops the run. As an `OSError` it would mark a sound file as damaged for good."""

    def __init__(self, location: str) -> None:
        filesystem, path = paths.resolve(location)
        self._location, self._file = location, filesystem.open_input_file(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto(buffer)
        except OSError as error:
            raise KingmakerError(f"reading {self._location} broke off: {error}; run the command again") from None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)


class _Metered(io.RawIOBase):
    """A stream that stops once its layer has given more than the allowance."""

    def __init__(self, inner: Any, left: list[int], layer: int) -> None:
        self._inner, self._left, self._layer = inner, left, layer

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._inner.readinto(buffer)
        self._left[self._layer] -= count
        if self._left[self._layer] < 0:
            raise Rejected("over_limit", f"it unpacks to over {limits.EXPANSION} times its size; unpack it yourself")
        return count


def _unpacked(path: str, stream: io.BufferedReader, left: list[int], layer: int) -> Iterator[Member]:
    """`left` is how many bytes each layer of the file may still unpack to."""
    try:
        head = stream.peek(512)[:512]
        codec = next((name for magic, name in _CODECS.items() if head.startswith(magic)), None)
        is_zip = head.startswith(b"PK\x03\x04") and not head[30:].startswith(_WORKBOOK_PARTS)
        if codec is None and not is_zip and head[257:262] != b"ustar":
            yield path, stream
            return
        if layer >= limits.ARCHIVE_NESTING:
            raise Rejected("over_limit", f"over {limits.ARCHIVE_NESTING} layers of archives; unpack it yourself")
        empty = True
        for name, inner in _layer(path, stream, codec, head):
            empty = False
            if isinstance(inner, Rejected):
                yield name, inner
                continue
            metered: Any = io.BufferedReader(_Metered(inner, left, layer), _BUFFER)
            yield from _unpacked(name, metered, left, layer + 1)
            if left[layer] < 0:
                return
        if empty:
            raise Rejected("empty_file", "the archive holds no file; remove it")
    except Rejected as error:
        yield path, error
    except (*DAMAGE, ValueError, NotImplementedError) as error:
        yield path, damaged(error)


def _layer(path: str, stream: io.BufferedReader, codec: str | None, head: bytes) -> Iterator[tuple[str, Any]]:
    if codec:
        with lzma.LZMAFile(stream) if codec == "xz" else pa.CompressedInputStream(stream, codec) as unpacked:
            yield path, unpacked
    elif head.startswith(b"PK"):
        with zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(whole(stream))) as archive:
            for entry in archive.infolist():
                if entry.flag_bits & 1:
                    yield f"{path}/{entry.filename}", Rejected("unreadable", "it has a password; unpack it yourself")
                elif not entry.is_dir():
                    yield f"{path}/{entry.filename}", archive.open(entry)
    else:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # else it remembers every header
                if member.isfile():
                    yield f"{path}/{printable(member.name).removeprefix('./')}", tar.extractfile(member)

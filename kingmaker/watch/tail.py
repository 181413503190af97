"""The new lines of a file that is still being written."""

import codecs
from collections.abc import Generator
from typing import BinaryIO

import msgspec

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.ingest.files.unpacking import too_large

_MARK = 256  # bytes, from each end of what has been read, by which a file is known to be the same one


class Tail:
    def __init__(self) -> None:
        self._offset = 0
        self._marks = b""

    def continues_in(self, file: BinaryIO) -> bool:
        """False once the file has been cut short or replaced."""
        return self._marks_of(file) == self._marks

    def lines(self, file: BinaryIO) -> Generator[bytes, None, None]:
        """A last line with no line end is held back until it is whole JSON."""
        file.seek(self._offset)
        try:
            while raw := file.readline(limits.DOCUMENT_BYTES + 1):
                if len(raw) > limits.DOCUMENT_BYTES:
                    raise too_large()
                line = raw.removeprefix(codecs.BOM_UTF8).strip()
                if not raw.endswith(b"\n") and not documents_in(line):
                    break
                self._offset += len(raw)
                if line:
                    yield line
        finally:
            self._marks = self._marks_of(file)

    def _marks_of(self, file: BinaryIO) -> bytes:
        size = min(self._offset, _MARK)
        file.seek(0)
        start = file.read(size)
        file.seek(self._offset - size)
        return start + file.read(size)


def documents_in(line: bytes) -> int:
    """How many JSON documents lie end to end in it, as `curl >>` leaves them; 0 unless all are whole."""
    try:
        return len(msgspec.json.Decoder(msgspec.Raw).decode_lines(line)) if line.startswith((b"{", b"[")) else 0
    except (msgspec.DecodeError, RecursionError):
        return 0

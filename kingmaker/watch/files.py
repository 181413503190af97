"""The records that have come to a file or folder since the last look."""

import codecs
import contextlib
import io
import os
import time
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple, cast

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.ingest.documents import file_records, stream_records, text_contents
from kingmaker.pipelines.ingest.files.listing import RawFile, list_files
from kingmaker.pipelines.ingest.files.unpacking import whole
from kingmaker.pipelines.ingest.sheets.cells import is_plain_table
from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.sources.record import Record
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.ingest.timelines.files import starts_json_rows
from kingmaker.watch.tail import Tail, documents_in

SETTLE_S = 5


class Arrival(NamedTuple):
    path: str
    found: Record | Rejected
    running: bool = False  # the newest steps of the episode that a Kaiwu log is in the middle of
    written_at: float = 0.0  # Unix seconds


class Files:
    """A file of lines is read on from where it was left, and any other is read again when it changes."""

    def __init__(self, locations: Sequence[str], leave_out: str | None, tables: TableConfig, once: bool) -> None:
        self._locations, self._leave_out, self._tables, self._once = locations, leave_out, tables, once
        self._seen: dict[str, RawFile] = {}
        self._logs: dict[str, tuple[Tail, kaiwu.Log]] = {}
        self._doubts: dict[str, list[Arrival]] = {}

    def arrivals(self) -> Iterator[Arrival]:
        """Oldest file first. A whole file's fault counts only if the next look finds it unchanged."""
        doubts, self._doubts = self._doubts, {}
        changed = [file for file in self._listed() if self._seen.get(file.path) != file]
        for file in sorted(changed, key=lambda file: file.modified_ns):
            self._seen[file.path] = file
            doubts.pop(file.path, None)
            try:
                yield from (each._replace(written_at=file.modified_ns / 1e9) for each in self._read(file))
            except OSError:  # a writer may hold it locked, or have just renamed it
                del self._seen[file.path]
            except Rejected as error:
                yield Arrival(file.path, error)
        for faults in doubts.values():
            yield from faults

    def _listed(self) -> Iterator[RawFile]:
        for location in self._locations:
            try:
                files = list_files([location])
            except KingmakerError:  # not made yet, or being replaced
                continue
            yield from (file for file in files if file.size and file.path != self._leave_out)

    def _read(self, file: RawFile) -> Iterator[Arrival]:
        if os.path.isfile(file.path):
            with open(file.path, "rb") as stream:
                if file.path in self._logs and not self._logs[file.path][0].continues_in(stream):
                    yield from (Arrival(file.path, record) for record in self._logs.pop(file.path)[1].drain())
                stream.seek(0)
                if starts_json_rows(head := stream.read(8192), self._tables) or is_plain_table(head):
                    yield from self._sorted_out(file, self._whole_rows(stream, file))
                    return
                if file.path in self._logs or _holds_lines(stream, file.path):
                    yield from self._new_lines(stream, file.path)
                    return
        yield from self._sorted_out(file, file_records(file, self._tables))

    def _whole_rows(self, stream: BinaryIO, file: RawFile) -> Iterator[tuple[str, Record | Rejected]]:
        """A table's last row may be half written, and 12 is not 1200: without a line end, it waits a while."""
        stream.seek(0)
        data = whole(cast(io.BufferedReader, stream))
        if not (data.endswith((b"\n", b"}", b"]")) or self._once or time.time() - file.modified_ns / 1e9 > SETTLE_S):
            data = data[: data.rfind(b"\n") + 1]
            del self._seen[file.path]
        for found in stream_records(io.BufferedReader(io.BytesIO(data)), file.path, self._tables):
            if not (isinstance(found, Rejected) and found.reason == "empty_file"):
                yield file.path, found

    def _sorted_out(self, file: RawFile, records: Iterator[tuple[str, Record | Rejected]]) -> Iterator[Arrival]:
        for path, found in records:
            if isinstance(found, Rejected):
                self._doubts.setdefault(file.path, []).append(Arrival(path, found))
            else:
                yield Arrival(path, found)

    def _new_lines(self, stream: BinaryIO, path: str) -> Iterator[Arrival]:
        tail, log = self._logs.setdefault(path, (Tail(), kaiwu.Log()))
        with contextlib.closing(tail.lines(stream)) as lines:
            for found in (found for line in lines for found in text_contents(line, path)):
                for each in (found,) if isinstance(found, Record | Rejected) else log.add(found):
                    yield Arrival(path, each)
        yield from (Arrival(path, record, running=True) for record in log.drain())


def _holds_lines(stream: BinaryIO, path: str) -> bool:
    stream.seek(0)
    first = stream.readline(limits.DOCUMENT_BYTES).removeprefix(codecs.BOM_UTF8).strip()
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell writes; read again whole
        return False
    count, named = documents_in(first), path.lower().endswith((".jsonl", ".ndjson"))
    return count > 1 or (bool(stream.read(64).strip()) and (count == 1 or named))

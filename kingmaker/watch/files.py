"""The records that have come to a file or folder since the last look."""

import codecs
import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.ingest.documents import file_records, text_contents
from kingmaker.pipelines.ingest.files.listing import RawFile, list_files
from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.sources.record import Record
from kingmaker.watch.tail import Tail, documents_in


class Arrival(NamedTuple):
    path: str
    found: Record | Rejected
    running: bool = False  # the newest steps of the episode that a Kaiwu log is in the middle of


class Files:
    """A file of lines is read on from where it was left, and any other is read again when it changes."""

    def __init__(self, locations: Sequence[str], leave_out: str | None = None) -> None:
        self._locations, self._leave_out = locations, leave_out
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
                yield from self._read(file)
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
                if file.path in self._logs or _holds_lines(stream, file.path):
                    yield from self._new_lines(stream, file.path)
                    return
        for path, found in file_records(file):
            if isinstance(found, Rejected):
                self._doubts.setdefault(file.path, []).append(Arrival(path, found))
            else:
                yield Arrival(path, found)

    def _new_lines(self, stream: BinaryIO, path: str) -> Iterator[Arrival]:
        tail, log = self._logs.setdefault(path, (Tail(), kaiwu.Log(path)))
        with contextlib.closing(tail.lines(stream)) as lines:
            for found in (found for line in lines for found in text_contents(line, path)):
                for each in (found,) if isinstance(found, Record | Rejected) else log.add(found):
                    yield Arrival(path, each)
        yield from (Arrival(path, record, running=True) for record in log.drain())


def _holds_lines(stream: BinaryIO, path: str) -> bool:
    stream.seek(0)
    first = stream.readline(limits.DOCUMENT_BYTES).removeprefix(codecs.BOM_UTF8).strip()
    count, named = documents_in(first), path.lower().endswith((".jsonl", ".ndjson"))
    return count > 1 or (bool(stream.read(64).strip()) and (count == 1 or named))

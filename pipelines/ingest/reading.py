"""Raw files or documents to matches, in this process. The ETL runs the same steps across Spark's tasks."""

import io
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.assembly import Candidate, assemble, missing_header
from kingmaker.pipelines.ingest.documents import file_records, stream_records
from kingmaker.pipelines.ingest.files.listing import list_files, read_ahead
from kingmaker.pipelines.ingest.pairing import RecordKey, pair
from kingmaker.pipelines.ingest.sources import riot
from kingmaker.pipelines.ingest.sources.record import BODY, HEADER, Record
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.match.model import Match


class Reject(NamedTuple):
    path: str
    match_id: str | None
    reason: str
    detail: str


def read_matches(
    locations: Sequence[str | os.PathLike[str]], tables: TableConfig = NO_SETTINGS
) -> tuple[list[Match], list[Reject]]:
    return matches_of(found for file in read_ahead(list_files(locations)) for found in file_records(file, tables))


def read_documents(documents: Sequence[bytes], tables: TableConfig = NO_SETTINGS) -> tuple[list[Match], list[Reject]]:
    return matches_of(
        (path, found)
        for number, document in enumerate(documents, 1)
        for path in [f"document {number}"]
        for found in stream_records(io.BufferedReader(io.BytesIO(document)), path, tables)
    )


def matches_of(records: Iterable[tuple[str, Record | Rejected]]) -> tuple[list[Match], list[Reject]]:
    """Matches in order of game and id."""
    rejects: list[Reject] = []
    usable: list[Candidate] = []
    for path, record in records:
        if isinstance(record, Rejected):
            rejects.append(Reject(path, record.match_id, record.reason, record.detail))
        else:
            usable.append(Candidate(RecordKey(path=path, place=len(usable)), record))
            usable[-1].label.describe(record)
    tell((each.label.path, each.record.notice) for each in usable)
    pair([found.label for found in usable])
    _pair_lone_halves(usable)
    groups = grouped((found for found in usable if found.label.key), lambda found: found.label.key)
    matches = [match for key in sorted(groups, key=str) if (match := assemble(groups[key]))]
    for found in usable:
        if reject := found.reject if found.label.key else missing_header(found.label):
            match_id = (found.label.key or "").partition("/")[2] or None
            rejects.append(Reject(found.label.path, match_id, reject.reason, reject.detail))
    return matches, rejects


def tell(notices: Iterable[tuple[str, str | None]]) -> None:
    """Each of the readers' notices once, however many paths come with it."""
    for text, given in grouped((each for each in dict.fromkeys(notices) if each[1]), lambda each: each[1]).items():
        notice(f"{given[0][0]}{f' and {len(given) - 1:,} more' * (len(given) > 1)}: {text}")


def _pair_lone_halves(usable: list[Candidate]) -> None:
    """One Riot match given with one timeline belongs to it under any names, unless the timeline has other kills."""
    halves = {found.record.part: found for found in usable if found.label.source == riot.NAME}
    if len(usable) != 2 or halves.keys() != {HEADER, BODY} or halves[BODY].label.key:
        return
    header, events = halves[HEADER].record.match, halves[BODY].record.match.events
    killers = [event.killer for event in events if event.kind == "kill"]
    if not header.finished or all(p.kills is None or killers.count(p.unit) <= p.kills for p in header.players):
        halves[BODY].label.key = halves[HEADER].label.key

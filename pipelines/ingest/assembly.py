"""One match from all the records that share its id: parts are joined, and the richer of two records wins."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.ingest.merging import merged
from kingmaker.pipelines.ingest.pairing import RecordKey
from kingmaker.pipelines.ingest.reconciliation import SILENCE_MS, reconciled
from kingmaker.pipelines.ingest.sources import SOURCES, kpl, tick_dump
from kingmaker.pipelines.ingest.sources.record import BODY, HEADER, PIECE, Record, digest, encode
from kingmaker.pipelines.ingest.timelines import reader as timelines
from kingmaker.pipelines.match import contract
from kingmaker.pipelines.match.model import DEPTHS, Match


@dataclass
class Candidate:
    """A record, and why it was left out, once `assemble` has decided."""

    label: RecordKey
    record: Record
    reject: Rejected | None = None

    @cached_property
    def content(self) -> int:
        return digest(encode(replace(self.record, name=None)))


def missing_header(label: RecordKey) -> Rejected:
    if label.source == tick_dump.NAME:
        return Rejected("missing_header", "no tick dump header has this file's stem; add the JSON file")
    if label.name is None:
        return Rejected("missing_match", f"no match has the kills and deaths of this file's timeline {label.place}")
    return Rejected("missing_match", "a timeline without its match document; add that, with the same file name")


def assemble(group: Sequence[Candidate]) -> Match | None:
    """The result does not depend on the order of `group`."""
    candidates = []
    for records in grouped(group, lambda found: found.label.source).values():
        try:
            candidates.append((contract.checked(reconciled(_joined(records))), records))
        except Rejected as error:
            _leave_out(records, error)
    if not candidates:
        return None
    if len(candidates) > 1:
        candidates.sort(key=lambda candidate: (_richness(candidate[0]), candidate[0].source), reverse=True)
    (match, kept), *poorer = candidates
    for other, records in poorer:
        if _same_line_up(match, other):
            match = merged(match, other)
        else:
            _leave_out(records, _conflict(kept[0]))
    return match


def _joined(records: list[Candidate]) -> Match:
    """One source's match. Records that add nothing to it get their reject."""
    if len({found.record.part for found in records}) < len(records):
        records.sort(key=_precedence, reverse=True)
    heads = [found for found in records if found.record.part != BODY]
    bodies = [found for found in records if found.record.part == BODY]
    if not heads:
        raise missing_header(records[0].label)
    best = heads[0]
    if best.record.refusal:
        raise Rejected(*best.record.refusal)
    for found in heads[1:]:
        if not _same_line_up(best.record.match, found.record.match) and not _drafting(found.record.match):
            found.reject = _conflict(best)
    if any(found.reject for found in heads):
        for body in bodies:
            body.reject = max(heads, key=lambda head: _nearness(head.label, body.label)).reject
    heads, bodies = ([found for found in each if not found.reject] for each in (heads, bodies))
    if best.record.part == PIECE:
        parts = heads
        for copies in grouped(heads, lambda found: found.content).values() if len(heads) > 1 else ():
            _duplicates(copies)
    else:
        parts = [best, *bodies[:1]]
        _duplicates(heads)
        _duplicates(bodies)
    match_id = (best.label.key or "").partition("/")[2]
    source = SOURCES.get(best.record.match.source, timelines)
    if best.record.part == PIECE or (best.record.part == HEADER and (bodies or source is tick_dump)):
        return replace(source.join([found.record.match for found in parts]), match_id=match_id)
    return replace(best.record.match, match_id=match_id)


def _richness(match: Match) -> tuple[Any, ...]:
    """How much a record holds, by measures that correcting a value does not change."""
    result = (match.winner is not None, match.finished)
    rows = sum(len(values) for values in (match.ticks or {}).values())
    observed_ms = match.observed_ms
    whole = match.finished and (not match.series or observed_ms >= (match.duration_ms or math.inf) - SILENCE_MS)
    reach = math.inf if whole else observed_ms if match.finished else match.duration_ms or 0
    kinds = len(match.logged) + bool(match.draft) + bool(match.events)
    kinds += sum(
        (~np.isnan(values)).any(0).sum() for each in match.series for values in each.values.values() if len(values)
    )
    box_scores = sum(value is not None for player in match.players for value in astuple(player))
    return len(match.players), *result, DEPTHS.index(match.depth), rows, reach, kinds, box_scores


def _precedence(found: Candidate) -> tuple[Any, ...]:
    """Of equally rich records, the one read later wins. After that any fixed order will do."""
    label, match = found.label, found.record.match
    if _drafting(match):
        return False, len(match.players), label.run, label.path, label.place
    size = match.duration_ms or 0, len(match.events)
    return True, _richness(match), label.run, label.revision, size, found.content, label.path


def _drafting(match: Match) -> bool:
    """A poll from before the game began, when heroes can still be swapped."""
    return match.source == kpl.NAME and not match.finished and not (match.series and match.duration_ms)


def _same_line_up(first: Match, second: Match) -> bool:
    """A record may know only some of the players."""
    one, other = (Counter((player.team, player.hero) for player in match.players) for match in (first, second))
    return first.mode == second.mode and (one <= other or other <= one)


def _nearness(head: RecordKey, body: RecordKey) -> tuple[Any, ...]:
    same_content = head.signature is not None and head.signature == body.signature
    return (
        same_content,
        head.name == body.name,
        len(os.path.commonpath([f"/{head.path}", f"/{body.path}"])),
        head.revision == body.revision,
    )


def _conflict(kept: Candidate) -> Rejected:
    return Rejected(
        "conflicting_line_up", f"{kept.label.path} has this id with other heroes, and was kept; change one id"
    )


def _duplicates(records: list[Candidate]) -> None:
    for found in records[1:]:
        if found.label.path != records[0].label.path:
            found.reject = Rejected("duplicate", f"{records[0].label.path} holds as much or more, and was kept")


def _leave_out(records: list[Candidate], reject: Rejected) -> None:
    for found in records:
        found.reject = found.reject or reject

"""The polls and documents that can still matter, kept few however often a match is polled."""

import contextlib
from collections.abc import Hashable

import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.reading import Reject, matches_of
from kingmaker.pipelines.ingest.sources import kpl, riot
from kingmaker.pipelines.ingest.sources.record import PIECE, Record, digest, encode
from kingmaker.pipelines.ingest.timelines import reader as timelines
from kingmaker.pipelines.match import contract
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.frames.grid import FRAME_MS

Kept = dict[Hashable, tuple[str, Record]]


class Polls:
    """Of a match's polls between two frames only the first and last count, and of its snapshots only the latest."""

    def __init__(self) -> None:
        self._kept: dict[str, dict[Hashable, Kept]] = {}  # by match id, then by what makes records alike
        self._changed: dict[str, None] = {}

    def add(self, path: str, record: Record) -> None:
        match = record.match
        # An older Riot timeline names no match, so under the same path it may be another's.
        # A table is read again whole, so its newest reading replaces the one before.
        by_path = not match.match_id or match.source == timelines.NAME
        alike = self._kept.setdefault(match.match_id, {}).setdefault(path if by_path else _likeness(record), {})
        content = digest(encode(record))
        if content in alike:
            return
        if by_path:
            alike.clear()
        alike[content] = path, record
        progress = {key: _progress(each.match) for key, (_, each) in alike.items()}
        ends = {max(progress.values()), *[min(progress.values())] * (record.part == PIECE)}
        for key in [key for key in alike if progress[key] not in ends]:
            del alike[key]
        if content in alike:
            self._changed[match.match_id] = None

    def changed(self) -> tuple[list[Match], list[Reject]]:
        """The matches that the records since the last call may have changed, in the order in which those came."""
        changed, self._changed = list(self._changed), {}
        ids = list(self._kept) if changed and "" in self._kept else changed
        kept = {name: [each for alike in self._kept[name].values() for each in alike.values()] for name in ids}
        running = {name: match for name in ids if (match := _running([record.match for _, record in kept[name]]))}
        matches, rejects = matches_of(each for name in ids if name not in running for each in kept[name])
        matches += running.values()
        order = {match_id: place for place, match_id in enumerate(self._kept)}
        matches.sort(key=lambda match: order.get(match.match_id, 0))
        return list(map(_so_far, matches)), [reject for reject in rejects if reject.reason != "duplicate"]


def _running(polls: list[Match]) -> Match | None:
    """A KPL game in progress whose polls agree on the heroes: there is no rival record to weigh, which takes time."""
    if any(poll.source != kpl.NAME or poll.finished for poll in polls):
        return None
    started = sorted((poll for poll in polls if poll.series), key=_progress, reverse=True)
    if len({_line_up(poll) for poll in started}) == 1:
        with contextlib.suppress(Rejected):
            return contract.checked(kpl.join(started))
    return None


def _so_far(match: Match) -> Match:
    """A Riot match goes on until its timeline is complete, though its match document may give the result away."""
    if match.source == riot.NAME and (match.depth == "line_up" or match.recorded_ms is not None):
        return replace(match, finished=False, winner=None, duration_ms=match.recorded_ms or 0)
    return match


def _likeness(record: Record) -> Hashable:
    match = record.match
    kind = match.source, record.part, _line_up(match)
    if record.part != PIECE:
        return kind
    known = b"".join(np.isnan(values).tobytes() for each in match.series for values in each.values.values())
    return kind, match.finished, known, -(-(match.duration_ms or 0) // FRAME_MS)


def _line_up(match: Match) -> Hashable:
    return tuple((player.team, player.hero) for player in match.players)


def _progress(match: Match) -> tuple[bool, bool, int]:
    return match.winner is not None, match.finished, match.duration_ms or 0

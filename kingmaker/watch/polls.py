"""The polls and documents that can still matter, kept few however often a match is polled."""

import contextlib
from collections.abc import Hashable

import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.reading import Reject, matches_of
from kingmaker.pipelines.ingest.sources import kpl, riot
from kingmaker.pipelines.ingest.sources.record import HEADER, PIECE, Record, digest, encode
from kingmaker.pipelines.ingest.timelines import reader as timelines
from kingmaker.pipelines.match import contract
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.frames.grid import FRAME_MS

Kept = dict[Hashable, tuple[str, Record]]

CALLED_OFF = ("remake", "aborted")


class Polls:
    """Of a match's polls between two frames only the first and last count, and of its snapshots only the latest."""

    def __init__(self) -> None:
        self._kept: dict[str, dict[Hashable, Kept]] = {}  # by match id, then by what makes records alike
        self._changed: dict[str, None] = {}
        # An older Riot timeline names no match, and a file's name may be used again. Its opening tells whose it is.
        self._owners: dict[bytes, str] = {}
        self._unowned: dict[str, Record] = {}  # by path

    def add(self, path: str, record: Record) -> None:
        match = record.match
        if not match.match_id:
            opening = _opening(match)
            if opening in self._owners:
                self.add(path, replace(record, match=replace(match, match_id=self._owners[opening])))
            elif opening or match.source != riot.NAME:
                self._unowned[path], self._changed[""] = record, None
            return
        is_table = match.source == timelines.NAME
        alike = self._kept.setdefault(match.match_id, {}).setdefault(path if is_table else _likeness(record), {})
        if is_table:  # it is read again whole, so its newest reading replaces the one before
            alike.clear()
        content = digest(encode(record))
        if content in alike:
            return
        alike[content] = path, record
        progress = {key: _progress(each.match) for key, (_, each) in alike.items()}
        ends = {max(progress.values()), *[min(progress.values())] * (record.part == PIECE)}
        for key in [key for key in alike if progress[key] not in ends]:
            del alike[key]
        if content in alike:
            self._changed[match.match_id] = None

    def changed(self) -> tuple[list[Match], list[Reject]]:
        """The matches that the records since the last call may have changed, in the order in which those came."""
        unpaired, rejects = self._paired() if self._changed and self._unowned else ([], [])
        changed, self._changed = [name for name in self._kept if name in self._changed], {}
        matches: list[Match] = []
        for name in changed:
            records = self._records(name)
            running = _running([record.match for _, record in records])
            found, faults = ([running], []) if running else matches_of(records)
            matches, rejects = matches + list(map(_so_far, found)), rejects + faults
            if not found and any(fault.reason in CALLED_OFF for fault in faults):
                played = [(path, _unfinished(each)) for path, each in records if not each.refusal]
                matches += map(called_off, matches_of(played)[0])
        return matches + unpaired, [reject for reject in rejects if reject.reason != "duplicate"]

    def _records(self, name: str) -> list[tuple[str, Record]]:
        return [each for alike in self._kept[name].values() for each in alike.values()]

    def _paired(self) -> tuple[list[Match], list[Reject]]:
        """Gives each timeline to its match, of those that have none yet. Returns any other match that they complete."""
        alone = (records for records in map(self._records, self._kept) if all(r.part == HEADER for _, r in records))
        headers = {
            path: _unfinished(each) if each.match.source == riot.NAME else each for own in alone for path, each in own
        }
        matches, rejects = matches_of([*headers.items(), *self._unowned.items()])
        self._owners |= {_opening(match): match.match_id for match in matches if _opening(match)}
        for path, record in list(self._unowned.items()):
            if _opening(record.match) in self._owners:
                self.add(path, self._unowned.pop(path))
        others = [match for match in matches if match.source != riot.NAME]
        for match in others:
            self._changed.pop(match.match_id, None)
        return others, [reject for reject in rejects if reject.path in self._unowned]


def called_off(match: Match) -> Match:
    return replace(match, finished=True, winner=None)


def _unfinished(record: Record) -> Record:
    return replace(record, match=replace(record.match, finished=False, winner=None))


def _opening(match: Match) -> bytes:
    """The heroes' state after a minute, which no two games share."""
    for each in match.series[:1] if match.source == riot.NAME else ():
        for row in np.flatnonzero(each.t_ms >= 60_000)[:1]:
            return each.t_ms[row].tobytes() + b"".join(each.values[name][row].tobytes() for name in ("gold", "x", "y"))
    return b""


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

"""From a log's steps to matches."""

import hashlib
from collections.abc import Iterator
from itertools import chain

import msgspec
import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.sources.record import PIECE, Record, Wrapped, matrix
from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import Event, Match, Player, Ticks

from . import results, steps
from .spans import LATE_MS, OPENING_MS, Span
from .steps import HERO_COLUMNS, UNIT_COLUMNS, Step

NAME = "kaiwu"

_STEPS_PER_BLOCK = 32  # few enough for their rows to stay in the processor's cache


class Log:
    """Collects one file's steps, and gives a record as each episode ends. Memory holds one episode's columns."""

    def __init__(self, whole: bool = True) -> None:
        self._episode: _Episode | None = None
        self._first = whole  # so far, all of the file is one episode

    def add(self, step: Step) -> Iterator[Record]:
        if self._episode and not self._episode.continues_with(step):
            episode, self._episode, self._first = self._episode, None, False
            yield episode.record(ended=True)
        self._episode = self._episode or _Episode(step)
        self._episode.add(step)

    def drain(self) -> Iterator[Record]:
        """The running episode, with only the ticks that have come since the last call."""
        if self._episode:
            yield self._episode.record()
            self._episode.forget_ticks()

    def close(self) -> Iterator[Record]:
        if self._episode:
            yield self._episode.record(alone=self._first and self._episode.first.frame == self._episode.last.frame)


def join(parts: list[Match]) -> Match:
    """Where two parts cover one tick, the first, which is the richer, is believed."""
    merged = results.merged_rows([part.ticks for part in parts if part.ticks])
    events = {(event.t_ms, event.team): event for part in parts for event in part.events}
    winner = next((part.winner for part in parts if part.winner is not None), None)
    finished = any(part.finished for part in parts)
    return results.completed(replace(parts[0], events=list(events.values()), winner=winner, finished=finished), merged)


def state_ticks(document: bytes) -> Ticks:
    """One live state as a tick, without actions."""
    try:
        step = steps.read(document, "")
    except (Wrapped, msgspec.DecodeError) as error:
        raise Rejected("bad_document", f"this is not one Kaiwu frame, bare or in its camps' views. {error}") from None
    episode = _Episode(step)
    episode.add(step)
    return ticks.checked(results.observed(results.merged_rows([episode.columns()])))


class _Episode:
    def __init__(self, first: Step) -> None:
        if first.game not in ("hok", "arena"):
            raise Rejected("unsupported_game", f"the game is {first.game!r}; Kaiwu logs are of hok or arena")
        self.first = self.last = first
        size = max(sum(team == side for team, _ in first.line_up.values()) for side in (0, 1))
        self.mode = f"{size}v{size}"
        self.frame_ms = first.frame_ms or (33 if size == 1 else 66)
        self.named = first.game == "arena" and bool(first.env_id)
        self.stream = hashlib.blake2b(repr((first.env_id, sorted(first.line_up.items()))).encode()).hexdigest()[:16]
        self._step_ms = 0
        self.events: list[Event] = []
        self.rows = 0
        self._opening: dict[int, int] = {}  # each frame's checksum
        self._pending: list[Step] = []
        self._blocks: list[Ticks] = []

    def continues_with(self, step: Step) -> bool:
        last = self.last
        same_game = (step.env_id, step.line_up, step.game) == (last.env_id, last.line_up, last.game)
        late = self.first.frame < step.frame and (last.frame - step.frame) * self.frame_ms <= LATE_MS
        return same_game and (step.frame == last.frame or (late and (step.frame < last.frame or not last.terminated)))

    def add(self, step: Step) -> None:
        t_ms = round(step.frame * self.frame_ms)
        self.rows += len(step.heroes) + len(step.others)
        if self.rows > limits.TICK_ROWS or not 0 <= t_ms <= limits.MATCH_MS:
            raise Rejected("over_limit", f"an episode passes {limits.TICK_ROWS:,} rows or {limits.MATCH_MS:,} ms")
        if step.frame >= self.last.frame:
            self._step_ms = max(self._step_ms, t_ms - round(self.last.frame * self.frame_ms))
            self.last = self.last.with_view(step) if step.frame == self.last.frame else step
            self.first = self.last if step.frame == self.first.frame else self.first
        if t_ms < OPENING_MS and step.frame == self.last.frame:
            self._opening[step.frame] = self.last.checksum
        elif t_ms < OPENING_MS:
            self._opening.setdefault(step.frame, step.checksum)
        name = "dragon" if step.game == "arena" else "tyrant"
        self.events += [Event(t_ms, "objective", team, name) for team in sorted(step.tyrants)]
        self._pending.append(step)
        if len(self._pending) >= _STEPS_PER_BLOCK:
            self._pack()

    def forget_ticks(self) -> None:
        self._blocks.clear()

    def columns(self) -> Ticks:
        self._pack()
        return {name: np.concatenate([block[name] for block in self._blocks]) for name in self._blocks[0]}

    def record(self, ended: bool = False, alone: bool = False) -> Record:
        """`ended` where its log has gone on to another episode. A file per frame has no id of its own."""
        first, last = self.first, self.last
        first_ms, last_ms = (round(step.frame * self.frame_ms) for step in (first, last))
        finished = last.terminated or last.winner is not None
        span = Span(
            first.game, self.stream, first_ms, last_ms, self._step_ms, sum(self._opening.values()), first.checksum,
            ended or finished, first.state, last.state, alone,
        )  # fmt: skip
        match = Match(
            game=first.game,
            match_id=str(first.env_id) if self.named else "" if alone else span.match_id,
            source=NAME,
            mode=self.mode,
            winner=self.last.winner,
            finished=finished,
            duration_ms=last_ms,
            players=[Player(unit=u, team=team, hero=hero) for u, (team, hero) in sorted(self.first.line_up.items())],
            events=self.events,
            ticks=self.columns(),
        )
        if self.named:
            return Record(match, PIECE)
        provisional = not (span.ended or alone) and last_ms < OPENING_MS
        return Record(match, PIECE, self.stream, span.signature, provisional=provisional)

    def _pack(self) -> None:
        """Heroes' own columns, under `hero_` names, have a row only for each hero row."""
        pending, self._pending = self._pending, []
        t_ms = np.array([round(step.frame * self.frame_ms) for step in pending], np.int32)
        block = {}
        for prefix, names, rows in (
            ("hero_", (*UNIT_COLUMNS, *HERO_COLUMNS), [step.heroes for step in pending]),
            ("", UNIT_COLUMNS, [step.others for step in pending]),
        ):
            columns = matrix(chain.from_iterable(each.values() for each in rows), len(names)).T
            block[f"{prefix}t_ms"] = np.repeat(t_ms, [len(each) for each in rows])
            for name, values in zip(names, columns, strict=True):
                kind = np.int32 if name in ("unit", "target") else np.int8 if name in (*ticks.CODES, "seen") else None
                block[prefix + name] = values.astype(kind or np.float32)
        self._blocks.append(block)

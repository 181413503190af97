"""From a log's steps to matches."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.paths import folder
from kingmaker.pipelines.ingest.sources.record import PIECE, Record
from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import Event, Match, Player, Ticks

from . import results, steps
from .steps import HERO_COLUMNS, UNIT_COLUMNS, Step

NAME = "kaiwu"

# A log has no match id, and `env_id` repeats. The id is a hash of the opening, so it lasts while the log grows.
_OPENING_MS = 120_000
_LATE_MS = 5000  # a line this far behind is out of order; one further back starts an episode
_STEPS_PER_BLOCK = 256


class Log:
    """Collects one file's steps, and gives a record as each episode ends. Memory holds one episode's columns."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._episode: _Episode | None = None
        self._steps = 0

    def add(self, step: Step) -> Iterator[Record]:
        if self._episode and not self._episode.continues_with(step):
            episode, self._episode = self._episode, None
            yield episode.record()
        self._episode = self._episode or _Episode(step)
        self._episode.add(step)
        self._steps += 1

    def drain(self) -> Iterator[Record]:
        """The running episode, with only the ticks that have come since the last call."""
        if self._episode:
            yield self._episode.record()
            self._episode.forget_ticks()

    def close(self) -> Iterator[Record]:
        if self._episode is None:
            return
        record = self._episode.record()
        if self._steps == 1 and not self._episode.named:
            # A file per frame: `episode_ids` finds its neighbours.
            signature = f"{self._episode.first.frame} {self._episode.checksum} {self._episode.stream}"
            record = Record(replace(record.match, match_id=""), PIECE, folder(self._path), signature)
        yield record


def episode_ids(paths: Sequence[str], signatures: Sequence[str]) -> list[str]:
    """The match id of each of a folder's single frames: the one that the same frames would have in one log."""
    frames = [signature.split(" ") for signature in signatures]
    natural = [[int(word) if i % 2 else word for i, word in enumerate(re.split(r"([0-9]+)", path))] for path in paths]
    streams: dict[str, list[int]] = {}
    for index in sorted(range(len(paths)), key=natural.__getitem__):
        streams.setdefault(frames[index][2], []).append(index)
    ids = [""] * len(paths)
    for stream, indexes in streams.items():
        numbers = [int(frames[index][0]) for index in indexes]
        # Only where frame numbers repeat do the files' names have to tell episodes apart.
        repeats = len(set(numbers)) < len(numbers)
        starts = [at for at in range(1, len(indexes)) if repeats and numbers[at] < numbers[at - 1]]
        for episode in np.split(np.array(indexes), starts):
            checksum = sum(int(value) for _, value in {tuple(frames[index][:2]) for index in episode})
            for index in episode:
                ids[index] = _match_id(stream, checksum)
    return ids


def join(parts: list[Match]) -> Match:
    """Where two parts cover one tick, the first, which is the richer, is believed."""
    merged = results.merged_rows([part.ticks for part in parts if part.ticks])
    events = {(event.t_ms, event.team): event for part in parts for event in part.events}
    winner = next((part.winner for part in parts if part.winner is not None), None)
    finished = any(part.finished for part in parts)
    return results.completed(replace(parts[0], events=list(events.values()), winner=winner, finished=finished), merged)


def state_ticks(document: bytes) -> Ticks:
    """One live state as a tick, without actions."""
    step = steps.read(document, "")
    episode = _Episode(step)
    episode.add(step)
    return ticks.checked(results.observed(results.merged_rows([episode.columns()])))


def _match_id(stream: str, checksum: int) -> str:
    return "kaiwu-" + hashlib.blake2b(f"{stream} {checksum}".encode(), digest_size=8).hexdigest()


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
        self.checksum = 0
        self.events: list[Event] = []
        self.rows = 0
        self._opening: set[int] = set()
        self._pending: list[Step] = []
        self._blocks: list[Ticks] = []

    def continues_with(self, step: Step) -> bool:
        last = self.last
        same_game = (step.env_id, step.line_up, step.game) == (last.env_id, last.line_up, last.game)
        late = self.first.frame < step.frame and (last.frame - step.frame) * self.frame_ms <= _LATE_MS
        return same_game and (step.frame == last.frame or (late and (step.frame < last.frame or not last.terminated)))

    def add(self, step: Step) -> None:
        t_ms = round(step.frame * self.frame_ms)
        self.rows += len(step.heroes) + len(step.others)
        if self.rows > limits.TICK_ROWS or not 0 <= t_ms <= limits.MATCH_MS:
            raise Rejected("over_limit", f"an episode passes {limits.TICK_ROWS:,} rows or {limits.MATCH_MS:,} ms")
        if t_ms < _OPENING_MS and step.frame not in self._opening:
            self._opening.add(step.frame)
            self.checksum += step.checksum
        if step.frame >= self.last.frame:
            self.last = step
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

    def record(self) -> Record:
        last_ms = round(self.last.frame * self.frame_ms)
        match = Match(
            game=self.first.game,
            match_id=str(self.first.env_id) if self.named else _match_id(self.stream, self.checksum),
            source=NAME,
            mode=self.mode,
            winner=self.last.winner,
            finished=self.last.terminated,
            duration_ms=last_ms,
            players=[Player(unit=u, team=team, hero=hero) for u, (team, hero) in sorted(self.first.line_up.items())],
            events=self.events,
            ticks=self.columns(),
        )
        return Record(match, PIECE, provisional=not (self.named or self.last.terminated or last_ms >= _OPENING_MS))

    def _pack(self) -> None:
        """Heroes' own columns, under `hero_` names, have a row only for each hero row."""
        pending, self._pending = self._pending, []
        block = {}
        for prefix, names, rows in (
            ("hero_", (*UNIT_COLUMNS, *HERO_COLUMNS), [step.heroes for step in pending]),
            ("", UNIT_COLUMNS, [step.others for step in pending]),
        ):
            flat = chain.from_iterable(chain.from_iterable(each.values() for each in rows))
            matrix = np.fromiter(flat, np.float64).reshape(-1, len(names))
            t_ms = np.array([round(step.frame * self.frame_ms) for step in pending], np.int32)
            block[f"{prefix}t_ms"] = np.repeat(t_ms, [len(each) for each in rows])
            for name, values in zip(names, matrix.T, strict=True):
                kind = np.int32 if name in ("unit", "target") else np.int8 if name in (*ticks.CODES, "seen") else None
                block[prefix + name] = values.astype(kind or np.float32)
        self._blocks.append(block)

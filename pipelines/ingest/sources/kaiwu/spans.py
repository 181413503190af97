"""Which episode each stretch of frames belongs to, where one is spread over rotated logs or a file per frame.

A log has no match id, and `env_id` repeats. The id is a hash of the opening, so it lasts while the log grows. Its
checksum is a sum over frames, so the files of an episode give the id that one whole log would.
"""

import hashlib
import math
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.paths import folder

OPENING_MS = 120_000
LATE_MS = 5000  # a line this far behind is out of order; one further back starts an episode
_LONGEST_GAP_MS = 60_000
_JUMP, _JUMP_PER_MS = 2000, 10  # further than a hero dashes and runs

State = tuple[tuple[float | None, float | None, float | None], ...]  # each hero's gold, x and y


class Span(msgspec.Struct, array_like=True, frozen=True):
    """What one file holds of an episode."""

    game: str
    stream: str  # a hash of `env_id` and the line-up
    first_ms: int
    last_ms: int
    step_ms: int  # the longest time between two of its frames
    opening: int  # the checksum of its frames in the opening
    start: int  # the checksum of its first frame
    ended: bool
    first_state: State
    last_state: State
    alone: bool = False  # one frame, in a file of its own

    @property
    def signature(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def match_id(self) -> str:
        described = f"{self.stream} {self.opening or -self.start}"
        return "kaiwu-" + hashlib.blake2b(described.encode(), digest_size=8).hexdigest()


span_of = msgspec.json.Decoder(Span).decode


def episodes_of(paths: Sequence[str], spans: Sequence[Span], revisions: Sequence[int] | None = None) -> list[Span]:
    """For each span, the first of its episode, with the checksum of the whole opening."""
    spans = list(spans)
    frames = [index for index, span in enumerate(spans) if span.alone]
    frames.sort(key=lambda index: (revisions[index] if revisions else 0, _natural(paths[index])))
    for indexes in grouped(frames, lambda index: (folder(paths[index]), spans[index].stream)).values():
        for episode in _runs(indexes, [spans[index].first_ms for index in indexes]):
            whole = joined([spans[index] for index in episode])
            for index in episode:
                spans[index] = whole
    where = {span: path for path, span in sorted(zip(paths, spans, strict=True), key=lambda pair: pair[0])}
    earlier = _links(where)
    firsts: dict[Span, Span] = {}
    sums: dict[Span | None, int] = {}
    openings: dict[Span, int] = {}
    for span in sorted(where, key=lambda span: span.first_ms):
        before = earlier.get(_start(span))
        first = firsts[span] = firsts[before] if before else span
        sums[span] = sums.get(before, 0) + span.opening
        openings[first] = max(openings.get(first, 0), sums[span])
    return [replace(firsts[span], opening=openings[firsts[span]]) for span in spans]


def joined(frames: Sequence[Span]) -> Span:
    """Single frames as one span."""
    first, *_, last = sorted([*frames, frames[0]], key=lambda span: (span.first_ms, span.start))
    opening = sum(checksum for _, checksum in {(span.first_ms, span.opening) for span in frames})
    return replace(first, last_ms=last.last_ms, opening=opening, ended=last.ended, last_state=last.last_state)


def _natural(path: str) -> list[int | str]:
    return [int(word) if place % 2 else word for place, word in enumerate(re.split(r"([0-9]+)", path))]


def _runs(indexes: list[int], times: list[int]) -> list[list[int]]:
    """Only where frame numbers repeat do the files' names have to tell episodes apart."""
    repeats = len(set(times)) < len(times)
    starts = [at for at in range(1, len(times)) if repeats and times[at] < times[at - 1]]
    return [indexes[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True)]


def _start(span: Span) -> tuple[str, int, int]:
    """The same for every reading of a file that is still growing."""
    return span.stream, span.first_ms, span.start


def _links(paths: dict[Span, str]) -> dict[tuple[str, int, int], Span]:
    """By its start, the span that each one carries on. The smoothest joins are made first, then the nearest names."""
    unended = sorted((span for span in paths if not span.ended), key=lambda span: span.last_ms)
    ends = [span.last_ms for span in unended]
    joins = []
    for after in paths:
        for before in unended[bisect_left(ends, after.first_ms - _LONGEST_GAP_MS) : bisect_right(ends, after.first_ms)]:
            if (moves := _moves(before, after)) is not None:
                jumps = sum(move > _JUMP + _JUMP_PER_MS * (after.first_ms - before.last_ms) for move in moves)
                if not moves or jumps < len(moves):
                    names = [paths[before], paths[after]]
                    shared = len(os.path.commonprefix(names)) * (names[0] != names[1])  # noqa: RUF071
                    joins.append(((jumps, -shared, sum(moves), names), before, after))
    earlier: dict[tuple[str, int, int], Span] = {}
    taken = set()
    for _, before, after in sorted(joins, key=lambda join: join[0]):
        if before not in taken and _start(after) not in earlier:
            earlier[_start(after)] = before
            taken.add(before)
    return earlier


def _moves(before: Span, after: Span) -> list[float] | None:
    """How far each hero in sight went between the two, or None if the one cannot follow the other."""
    longest_ms = max(LATE_MS, 2 * before.step_ms, 2 * after.step_ms)
    if before.stream != after.stream or not before.first_ms < after.first_ms <= before.last_ms + longest_ms:
        return None
    moves = []
    for (gold, x, y), (new_gold, new_x, new_y) in zip(before.last_state, after.first_state, strict=True):
        if (new_gold or 0) < (gold or 0):
            return None
        if x is not None and y is not None and new_x is not None and new_y is not None:
            moves.append(math.hypot(new_x - x, new_y - y))
    return moves

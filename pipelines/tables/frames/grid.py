"""The frames of a batch of matches, end to end, while their features are filled in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.match.model import Array, Match
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.matches import Splits, match_columns

FRAME_MS = 30_000
# Riot's stamps drift past the minute by up to 1.4 s.
ALLOWANCE_MS = 2000


def frame_count(match: Match) -> int:
    """Every time before the end; of a match still running, every time reached."""
    if match.depth == "line_up":
        return 1
    if match.finished and match.recorded_ms is None:
        return max((match.duration_ms or 0) - 1, 0) // FRAME_MS + 1
    reached = max((match.duration_ms or 0) if match.recorded_ms is None else match.recorded_ms, 0) // FRAME_MS
    # A lone poll would otherwise lie after every frame, and count for nothing.
    first_ms = min((int(each.t_ms[0]) for each in match.series if len(each.t_ms)), default=0)
    return reached + 1 + (not match.finished and not match.events and first_ms > reached * FRAME_MS + ALLOWANCE_MS)


class Grid:
    """`side[field]` is float32 [2, frames], `hero[field]` [10, frames] and `single[name]` [frames]; NaN is unknown."""

    def __init__(self, matches: Sequence[Match], between: Sequence[Array] | None = None) -> None:
        """`between` gives each match further moments, in ms. They are rows like the frames, but no row's history."""
        self.matches = matches
        self.slots = [match.slots() for match in matches]
        times = [np.arange(frame_count(match)) * FRAME_MS for match in matches]
        if between is not None:
            times = [np.union1d(own, more).astype(np.int64) for own, more in zip(times, between, strict=True)]
        counts = list(map(len, times))
        self.spans = list(starmap(slice, pairwise(accumulate(counts, initial=0))))
        self.owner = np.repeat(np.arange(len(matches)), counts)
        self.t_ms = np.concatenate([np.empty(0, np.int64), *times])
        self.on_frame = self.t_ms % FRAME_MS == 0
        self.leads = self._columns()  # as observed, by what they measure
        self.side, self.hero, self.single = self._columns(2), self._columns(10), self._columns()
        self.heroes = np.full((10, len(matches)), -1, np.int32)
        for number, (match, slots, _) in enumerate(self):
            self.heroes[[slots[player.unit] for player in match.players], number] = [p.hero for p in match.players]

    def __iter__(self) -> Iterator[tuple[Match, dict[int, int], slice]]:
        """Each match, its units' slots and its frames."""
        return zip(self.matches, self.slots, self.spans, strict=True)

    def _columns(self, *rows: int) -> dict[str, Array]:
        return defaultdict(partial(np.full, (*rows, len(self.owner)), np.nan, np.float32))

    def table(self, splits: Splits) -> pa.Table:
        matches, owner = self.matches, pa.array(self.owner)
        per_match: dict[str, list[Any]] = {}
        per_match["blue_wins"] = [None if match.winner is None else match.winner == 0 for match in matches]
        for team, name in enumerate(schemas.side_columns("team")):
            per_match[name] = [match.team_names[team] for match in matches]
            per_match[f"{name}_id"] = [match.team_ids[team] for match in matches]
        per_match["epoch_day"] = [None if match.started_at is None else match.started_at // 86_400 for match in matches]
        columns = match_columns(matches, splits, self.owner)
        for name, values in per_match.items():
            columns[name] = pa.array(values, schemas.FRAMES.field(name).type).take(owner)
        columns["t_s"] = pa.array((self.t_ms // 1000).astype(np.int32))
        for name, heroes in zip(schemas.slot_columns("hero"), self.heroes, strict=True):
            columns[name] = pa.array(heroes, mask=heroes < 0).take(owner)
        measures = dict(self.single)
        for names, blocks in ((schemas.side_columns, self.side), (schemas.slot_columns, self.hero)):
            for field, block in blocks.items():
                measures |= zip(names(field), block, strict=True)
        unknown = pa.nulls(len(owner), pa.float32())
        columns["other_leads"] = _mapped({n: v for n, v in self.leads.items() if n not in schemas.LEADS}, len(owner))
        for name in measures.keys() & schemas.FRAME_MEASURES:
            columns[name] = pa.array(measures[name], mask=np.isnan(measures[name]))
        return pa.Table.from_arrays([columns.get(n, unknown) for n in schemas.FRAMES.names], schema=schemas.FRAMES)


def fill(target: Array, values: Array) -> None:
    """Set what is still unknown."""
    np.copyto(target, values, where=np.isnan(target))


def _mapped(leads: dict[str, Array], rows: int) -> pa.Array:
    if not leads:
        return pa.nulls(rows, schemas.FRAMES.field("other_leads").type)
    names = sorted(leads)
    block = np.column_stack([leads[name] for name in names])
    known = ~np.isnan(block)
    offsets = pa.array(np.append(0, known.sum(1).cumsum()), pa.int32(), mask=np.append(~known.any(1), False))
    return pa.MapArray.from_arrays(offsets, pa.array(names).take(known.nonzero()[1]), block[known])

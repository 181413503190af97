"""Periodic observations and ticks, carried forward to each frame."""

from collections.abc import Iterator

import numpy as np

from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import HERO_FIELDS, Array, Match, Series
from kingmaker.pipelines.tables.frames.grid import ALLOWANCE_MS, FRAME_MS, Grid, fill

_AGES = {"gold": "gold_age_s", "gold_lead": "gold_age_s", "x": "position_age_s"}
_UNPLACED = tuple(name for name in HERO_FIELDS if name not in ("x", "y"))
_IN_ORDER = list(range(10))


def observed(grid: Grid) -> None:
    for match, slots, span in grid:
        t_ms = grid.t_ms[span]
        for each in (*match.series, *_tick_series(match, t_ms)):
            if not len(each.t_ms):
                continue
            blocks = grid.side if each.units is None else grid.hero
            places = [0, 1] if each.units is None else [slots.get(unit, -1) for unit in each.units]
            rows = _rows(each.t_ms, t_ms)
            for name, values in each.values.items():
                carried, age_s = _carried(each.t_ms, values, t_ms, rows, name in _AGES)
                if name.endswith("_lead"):
                    fill(grid.leads[name.removesuffix("_lead")][span], carried[:, 0])
                elif places == _IN_ORDER[: len(blocks[name])]:
                    fill(blocks[name][:, span], carried.T)
                else:
                    for column, place in enumerate(places):
                        if place >= 0:
                            fill(blocks[name][place, span], carried[:, column])
                if age_s is not None:
                    oldest = grid.single[_AGES[name]][span]
                    np.fmax(oldest, age_s, out=oldest)


def _rows(stamps: Array, t_ms: Array) -> Array:
    """For each frame, the first observation within the allowance after it, else the last before it, else -1."""
    allowance = ALLOWANCE_MS * (t_ms % FRAME_MS == 0)  # a moment between frames has none
    following = np.searchsorted(stamps, t_ms)
    return following - (following == np.searchsorted(stamps, t_ms + allowance, "right"))


def _carried(stamps: Array, values: Array, t_ms: Array, rows: Array, aged: bool) -> tuple[Array, Array | None]:
    """The values at each frame, [frames, columns], and the age in seconds of the oldest."""
    carried = values[rows]
    if rows[0] >= 0 and not np.isnan(carried).any():
        return carried, np.maximum(t_ms - stamps[rows], 0) / 1000 if aged else None
    known = np.maximum.accumulate(np.where(np.isnan(values), -1, np.arange(len(values))[:, None]))
    latest = np.where(rows[:, None] < 0, -1, known[rows])
    carried = np.where(latest < 0, np.nan, np.take_along_axis(values, latest, 0))
    if not aged:
        return carried, None
    return carried, np.fmax.reduce(
        np.where(latest < 0, np.nan, np.maximum(t_ms[:, None] - stamps[latest], 0)), 1
    ) / 1000


def _tick_series(match: Match, t_ms: Array) -> Iterator[Series]:
    """Each hero's first tick, and its last at or before each frame."""
    if match.ticks is None:
        return
    columns = match.ticks
    hero_rows = np.flatnonzero(columns["kind"] == ticks.HERO)
    units = columns["unit"][hero_rows]
    for player in match.players:
        own = hero_rows[units == player.unit]
        # A hero that no logged view sees keeps its row, but not its place.
        for names, seen in ((_UNPLACED, own), (("x", "y"), own[columns["seen"][own] > 0])):
            if len(seen):
                rows = seen[np.unique(np.maximum(np.searchsorted(columns["t_ms"][seen], t_ms, "right") - 1, 0))]
                values = {name: columns[name][rows, None] for name in names if name in columns}
                if "alive" in names:
                    values["alive"] = (columns["hp"][rows, None] > 0).astype(np.float32)
                yield Series(columns["t_ms"][rows], values, (player.unit,))

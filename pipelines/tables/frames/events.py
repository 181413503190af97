"""Kills, towers and objectives counted up to each frame, and the time since the last."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kingmaker.pipelines.games import GAMES, OBJECTIVES, VARIETIES
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.frames.grid import Grid, fill

# One clock for the whole batch: each match has a span of its own, with its time 0 in the middle.
_SPAN = 1 << 32
_ZERO = _SPAN // 2


def counted(grid: Grid) -> None:
    # By name, then by side or slot, the events' times on the batch's clock.
    times: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in range(10)])
    logged: dict[str, Array] = defaultdict(lambda: np.zeros(len(grid.matches), bool))
    for number, (match, slots, _) in enumerate(grid):
        zero, objectives = number * _SPAN + _ZERO, GAMES[match.game].objectives
        for name in match.logged:
            logged[name][number] = True
            if name in objectives:
                logged["objectives"][number] = True
        for event in match.events:
            moment = zero + event.t_ms
            if event.team is not None:
                times[f"{event.kind}s"][event.team].append(moment)
                if event.kind == "objective" and event.name in objectives:
                    times[event.name][event.team].append(moment)
                    if event.variety:
                        times[event.variety][event.team].append(moment)
            if event.kind == "kill":
                if event.killer in slots:
                    times["hero_kills"][slots[event.killer]].append(moment)
                if event.victim in slots:
                    times["hero_deaths"][slots[event.victim]].append(moment)

    for name in ("kills", "towers", "objectives", *OBJECTIVES, *VARIETIES):
        if name in times or name in logged:
            counts, age_s = _running(grid, times[name][:2], logged[name])
            fill(grid.side[name], counts)
            if name in ("kills", "towers") and "gold_age_s" in grid.single:
                age_ms = np.round(1000 * grid.single["gold_age_s"].astype(float))
                paid = _running(grid, times[name][:2], logged[name], np.nan_to_num(age_ms).astype(np.int64))[0]
                unpaid = np.subtract(*(counts - np.nan_to_num(paid)))
                grid.single[f"{name}_lead_unpaid"] = np.where(np.isnan(age_ms), np.nan, unpaid).astype(np.float32)
            if name == "towers" or name in OBJECTIVES:
                fill(grid.side[f"{name}_age_s"], age_s)
    for name in ("kills", "deaths"):
        if f"hero_{name}" in times or f"hero_{name}" in logged:
            counts, age_s = _running(grid, times[f"hero_{name}"], logged[f"hero_{name}"])
            counts[(grid.heroes < 0)[:, grid.owner]] = np.nan
            fill(grid.hero[name], counts)
            if name == "deaths":
                fill(grid.hero["death_age_s"], age_s)


def _running(grid: Grid, rows: Sequence[list[int]], logged: Array, ago_ms: Array | int = 0) -> tuple[Array, Array]:
    """Counts and seconds since the last event, both [rows, frames]. An unlogged count is unknown until an event."""
    now = grid.owner * _SPAN + _ZERO + grid.t_ms - ago_ms
    counts = np.empty((len(rows), len(now)), np.float32)
    age_s = np.empty_like(counts)
    for row, moments in enumerate(rows):
        sorted_moments = np.sort(np.array([-1, *moments], np.int64))
        last = np.searchsorted(sorted_moments, now, "right") - 1
        before_match = np.searchsorted(sorted_moments, np.arange(len(grid.matches)) * _SPAN) - 1
        counts[row] = last - before_match[grid.owner]
        age_s[row] = (now - sorted_moments[last]) / 1000
    age_s[counts == 0] = np.nan
    if not logged.all():
        counts[:, ~logged[grid.owner] & ~counts.any(0)] = np.nan
    return counts, age_s

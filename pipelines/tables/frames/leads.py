"""Each side's totals, and running statistics of blue's lead."""

import numpy as np

from kingmaker.pipelines.games import OBJECTIVES
from kingmaker.pipelines.match.model import POOLED_FIELDS, TEAM_SIZES
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.frames.grid import FRAME_MS, Grid, fill

_SUMMED = ("gold", "xp", "level", "creeps", "kills", "deaths", "alive", *POOLED_FIELDS)


def team_totals(grid: Grid) -> None:
    """A side's total is known only when every one of its heroes is."""
    size = np.array([TEAM_SIZES[match.mode] for match in grid.matches], np.int8)[grid.owner]
    in_team = np.arange(5)[:, None] < size
    for name in _SUMMED:
        if name in grid.hero:
            fill(grid.side[name], grid.hero[name].reshape(2, 5, -1).sum(1, where=in_team))
    named = [grid.side[name] for name in OBJECTIVES if name in grid.side]
    if named and np.isnan(grid.side["objectives"]).any():
        fill(grid.side["objectives"], np.where(np.isnan(named).all(0), np.nan, np.nansum(named, 0)))


def lead_statistics(grid: Grid) -> None:
    cell = (grid.owner, grid.index)
    for name in schemas.LEADS:
        if name not in grid.side:
            continue
        lead = grid.side[name][0] - grid.side[name][1]
        by_match = np.full((len(grid.matches), grid.counts.max()), np.nan)
        by_match[cell] = lead
        known = np.cumsum(~np.isnan(by_match), 1)[cell]
        statistics = {
            "lead": lead,
            "lead_max": np.fmax.accumulate(by_match, 1)[cell],
            "lead_min": np.fmin.accumulate(by_match, 1)[cell],
            "lead_mean": np.nancumsum(by_match, 1)[cell] / np.where(known, known, np.nan),
        }
        # Looking back stops at the first frame that has a lead.
        for statistic, steps in (("lead_change", 1), ("lead_change_2min", 120_000 // FRAME_MS)):
            statistics[statistic] = lead - lead[np.arange(len(lead)) - np.clip(known - 1, 0, steps)]
        for statistic, values in statistics.items():
            grid.single[f"{name}_{statistic}"] = values.astype(np.float32)

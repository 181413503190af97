"""Each side's totals, and running statistics of blue's lead."""

import numpy as np

from kingmaker.pipelines.games import OBJECTIVES
from kingmaker.pipelines.match.model import SIDE_FIELDS, TEAM_SIZES
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.frames.grid import FRAME_MS, Grid, fill


def team_totals(grid: Grid) -> None:
    """A side's total is known only when every one of its heroes is."""
    size = np.array([TEAM_SIZES[match.mode] for match in grid.matches], np.int8)[grid.owner]
    in_team = np.arange(5)[:, None] < size
    for name in SIDE_FIELDS:
        if name in grid.hero:
            fill(grid.side[name], grid.hero[name].reshape(2, 5, -1).sum(1, where=in_team))
    named = [grid.side[name] for name in OBJECTIVES if name in grid.side]
    if named and np.isnan(grid.side["objectives"]).any():
        fill(grid.side["objectives"], np.where(np.isnan(named).all(0), np.nan, np.nansum(named, 0)))


def lead_statistics(grid: Grid) -> None:
    """Over the frames before a row, and the row itself."""
    before = -(-grid.t_ms // FRAME_MS)  # how many frames
    cell = (grid.owner, before)
    for name in schemas.LEADS:
        if name not in grid.side and name not in grid.leads:
            continue
        lead = grid.side[name][0] - grid.side[name][1]
        if name in grid.leads:
            fill(lead, grid.leads[name])
        history = np.full((len(grid.matches), before.max() + 2), np.nan)  # column 0 is before the first frame
        history[grid.owner[grid.on_frame], before[grid.on_frame] + 1] = lead[grid.on_frame]
        known = np.cumsum(~np.isnan(history), 1)[cell]
        statistics = {
            "lead": lead,
            "lead_max": np.fmax(np.fmax.accumulate(history, 1)[cell], lead),
            "lead_min": np.fmin(np.fmin.accumulate(history, 1)[cell], lead),
            "lead_mean": (np.nancumsum(history, 1)[cell] + lead) / (known + 1),
        }
        # Looking back stops at the first frame that has a lead.
        for statistic, steps in (("lead_change", 1), ("lead_change_2min", 120_000 // FRAME_MS)):
            earlier = history[grid.owner, before + 1 - np.clip(known, 1, steps)]
            statistics[statistic] = lead - np.where(known, earlier, lead)
        for statistic, values in statistics.items():
            grid.single[f"{name}_{statistic}"] = values.astype(np.float32)

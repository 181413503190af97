"""Frames: the state of a match every 30 s, as far as it could be known then."""

from collections.abc import Sequence

import pyarrow as pa

from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.frames import events, leads, observations, scene_shares
from kingmaker.pipelines.tables.frames.grid import Grid

# Each fills columns of the grid; where two give a value, the earlier one's stands.
FEATURES = (observations.observed, events.counted, leads.team_totals, leads.lead_statistics, scene_shares.scenes)


def frames(matches: Sequence[Match], splits: Sequence[str] | None = None) -> pa.Table:
    """A table of `schemas.FRAMES`, with each match's rows together and in time order."""
    grid = Grid(matches)
    for feature in FEATURES:
        feature(grid)
    return grid.table(splits)

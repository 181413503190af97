"""Frames: the state of a match every 30 s, as far as it could be known then."""

from collections.abc import Sequence

import pyarrow as pa

from kingmaker.pipelines.match.model import Array, Match
from kingmaker.pipelines.tables.frames import events, leads, observations, scene_shares
from kingmaker.pipelines.tables.frames.grid import Grid
from kingmaker.pipelines.tables.matches import Splits
from kingmaker.pipelines.tables.schemas import FRAMES

# Each fills columns of the grid; where two give a value, the earlier one's stands.
FEATURES = (observations.observed, events.counted, leads.team_totals, leads.lead_statistics, scene_shares.scenes)


def frames(matches: Sequence[Match], splits: Splits = None) -> pa.Table:
    """A table of `schemas.FRAMES`, with each match's rows together and in time order."""
    return _filled(Grid(matches)).table(splits)


def frames_at(matches: Sequence[Match], moments_ms: Sequence[Array]) -> pa.Table:
    """The frames, and among them a row for each match's further moments, from 0 on. `t_s` then has fractions."""
    grid = _filled(Grid(matches, moments_ms))
    return grid.table(None).set_column(FRAMES.get_field_index("t_s"), "t_s", pa.array(grid.t_ms / 1000))


def _filled(grid: Grid) -> Grid:
    for feature in FEATURES:
        feature(grid)
    return grid

"""What the networks read of a line. Anything but the seven indicators may be unknown."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.box_scores import INDICATORS
from pipelines.lines import groups, numbers, usable
from pipelines.match import Array

ROLES = ("clash", "jungle", "middle", "farm", "roam")
AMOUNTS = ("damage", "damage_taken", "gold")  # in the order of their shares in INDICATORS
_TOTALS = ("kills", "deaths", "assists", *AMOUNTS)
CONTEXT = ("minutes", "won", *(f"{side}_{name}" for side in ("team", "enemy") for name in _TOTALS))
_SHARES_OFF = 5  # percentage points; five shares that are each rounded to a whole number stay well within it


def inputs(lines: pa.Table, heroes: Sequence[int], season_starts: Sequence[int], team_size: int) -> dict[str, Array]:
    """`box` [n, INDICATORS]; `context` [n, CONTEXT], NaN if unknown; `hero`, `role` and `season`, 0 if unknown.

    A later date than the model has seen is of the latest season.
    """
    minutes, won = (numbers(lines, ("duration_s", "won")) / (60, 1)).T
    context = np.column_stack([np.where(minutes > 0, minutes, np.nan), won, *_totals(lines, team_size)])
    played = days(lines)
    return {
        "box": np.where(usable(lines)[:, None], numbers(lines, INDICATORS), 0),
        "context": context,
        "hero": _index(lines["hero"], heroes),
        "role": _index(lines["role"], ROLES),
        "season": np.where(np.isnan(played), 0, 1 + np.searchsorted(season_starts, played, side="right")),
    }


def days(lines: pa.Table) -> Array:
    """Since 1970; NaN where unknown."""
    return lines["date"].cast(pa.int32()).cast(pa.float64()).to_numpy()


def _totals(lines: pa.Table, team_size: int) -> tuple[Array, Array]:
    """Of each line's team and its enemy. Lines are a team only if there are as many and their shares add up."""
    match, side = groups(lines)
    own = np.where(usable(lines)[:, None], numbers(lines, (*_TOTALS, *INDICATORS[3:6])), 0)
    sums = np.column_stack([np.bincount(side, column) for column in own.T])
    whole = (np.bincount(side, usable(lines)) == team_size) & (np.abs(sums[:, 6:] - 100) <= _SHARES_OFF).all(1)
    team = np.where(whole[:, None], sums[:, :6], np.nan)
    team[:, 3:][team[:, 3:] <= 0] = np.nan
    match_of_side = np.zeros(len(team), np.int64)
    match_of_side[side] = match
    both = np.column_stack([np.bincount(match_of_side, column) for column in team.T])
    both[np.bincount(match_of_side) != 2] = np.nan
    return team[side], both[match] - team[side]


def _index(column: pa.ChunkedArray, known: Sequence[int] | Sequence[str]) -> Array:
    return pc.index_in(column, pa.array(known, column.type)).fill_null(-1).to_numpy().astype(np.int64) + 1

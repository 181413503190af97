"""What the networks read of a line, and derive from it. Anything but the seven indicators may be unknown."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from kingmaker.pipelines.match.box_scores import INDICATORS, groups, numbers, usable
from kingmaker.pipelines.match.model import Array

ROLES = ("clash", "jungle", "middle", "farm", "roam")
AMOUNTS = ("damage", "damage_taken", "gold")  # in the order of their shares in INDICATORS
_TOTALS = ("kills", "deaths", "assists", *AMOUNTS)
CONTEXT = ("minutes", "won", *(f"{side}_{name}" for side in ("team", "enemy") for name in _TOTALS))
_SHARES_OFF = 5  # percentage points; five shares that are each rounded to a whole number stay well within it
# The indicators of each term: fighting (kills, deaths, assists, participation), damage, damage taken and gold.
TERMS = ((0, 1, 2, 6), (3,), (4,), (5,))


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


def features(box: Tensor, context: Tensor) -> list[list[Tensor]]:
    """Those of each term, then the match's, which every term sees. A feature is NaN if it needs what is unknown."""
    known = dict(zip(CONTEXT, context.unbind(-1), strict=True))
    shares = [_share(box[:, column] / 100, name, known) for column, name in enumerate(AMOUNTS, 3)]
    return [_fighting(box, known), *shares, _match(known)]


def _fighting(box: Tensor, known: dict[str, Tensor]) -> list[Tensor]:
    kills, deaths, assists, participation = box[:, 0], box[:, 1], box[:, 2], box[:, 6] / 100
    counts, takedowns = (kills, deaths, assists), kills + assists
    return [
        *counts,
        *(count.log1p() for count in counts),
        *(count / known["minutes"] for count in counts),
        *((takedowns / floor).log1p() for floor in (deaths.clamp(min=1), deaths + 1)),
        participation,
        *(participation * count / takedowns.clamp(min=1) for count in (kills, assists)),  # shares of the team's kills
        deaths / torch.maximum(known["team_deaths"], deaths).clamp(min=1),
    ]


def _share(share: Tensor, name: str, known: dict[str, Tensor]) -> list[Tensor]:
    team, enemy = known[f"team_{name}"], known[f"enemy_{name}"]
    return [share, (share + 0.01).log(), share * team / known["minutes"], share * team / (team + enemy)]


def _match(known: dict[str, Tensor]) -> list[Tensor]:
    sides = ("team", "enemy")
    return [
        known["minutes"].log(),
        known["won"],
        *(known[f"{side}_{name}"].log1p() for side in sides for name in ("kills", "assists")),
        known["team_deaths"].log1p(),
        *((known[f"{side}_{name}"] / known["minutes"]).log() for side in sides for name in AMOUNTS),
    ]

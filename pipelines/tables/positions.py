"""Each player's place among its game's five positions. Sources name a lane or a role, which often repeats in a team."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.games.game import Position
from kingmaker.pipelines.match.model import Array, Match

_ORDERS = np.array(list(permutations(range(5))))
_SPREAD = np.array([2.5, 7.0, 5.5])  # of a position's shares of gold, damage and damage taken, in percentage points
# What agreeing with the source is worth, as a squared distance in spreads.
_ROLE, _CERTAIN = 8.0, 1000.0


def positions(matches: Sequence[Match], shares: Array) -> list[str | None]:
    """For each player in turn, from its `shares` of the team's gold, damage and damage taken, in percent.

    A full team gets each position once: the assignment that best fits the source's roles and the box score.
    """
    seats = [(number, match.game, player) for number, match in enumerate(matches) for player in match.players]
    found = [player.position for _, _, player in seats]
    unsure: dict[str, list[list[int]]] = {}
    for (_, game, _), rows in grouped(range(len(seats)), lambda row: (*seats[row][:2], seats[row][2].team)).items():
        named = [found[row] or seats[row][2].role for row in rows]
        if len(rows) == 5 and GAMES[game].positions.keys() != set(named) and any(named):
            unsure.setdefault(game, []).append(rows)
        else:
            for row, name in zip(rows, named, strict=True):
                found[row] = name if name in GAMES[game].positions and named.count(name) == 1 else None
    for game, teams in unsure.items():
        known, names = GAMES[game].positions, list(GAMES[game].positions)
        hints = [(seats[row][2].position, seats[row][2].role) for team in teams for row in team]
        worth = {hint: [_worth(*hint, *each) for each in known.items()] for hint in set(hints)}
        apart = (shares[np.array(teams)][:, :, None] - [each.shares for each in known.values()]) / _SPREAD
        costs = np.nansum(apart**2, 3) - np.reshape([worth[hint] for hint in hints], (-1, 5, 5))  # [teams, 5, 5]
        totals = costs[:, np.arange(5), _ORDERS].sum(2)
        for team, total in zip(teams, totals, strict=True):
            best = _ORDERS[total <= total.min() + 1e-9]  # several, where nothing tells two players apart
            for row, place, agreed in zip(team, best[0].tolist(), (best == best[0]).all(0).tolist(), strict=True):
                found[row] = names[place] if agreed else None
    return found


def _worth(given: str | None, role: str | None, name: str, position: Position) -> float:
    return _CERTAIN * (given == name) + _ROLE * (role in (name, *position.lanes))

"""Each player's place among its game's five positions. Sources name a lane or a role, which often repeats in a team."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.games.game import Position
from kingmaker.pipelines.match.model import Array, Match, flattened

_ORDERS = np.array(list(permutations(range(5))))
_SPREAD = np.array([2.5, 7.0, 5.5])  # of a position's shares of gold, damage and damage taken, in percentage points
# What agreeing with the source is worth, as a squared distance in spreads.
_ROLE, _CERTAIN = 8.0, 1000.0


def positions(matches: Sequence[Match], shares: Array) -> list[str | None]:
    """For each player in turn, from its `shares` of the team's gold, damage and damage taken, in percent.

    A full team gets each position once: the assignment that best fits the source's roles and the box score.
    """
    players, owner = flattened(matches, "players")
    sides = [(number, player.team) for number, player in zip(owner.tolist(), players, strict=True)]
    found = np.full(len(players), None)
    unsure: dict[str, list[list[int]]] = {}
    for (number, _), rows in grouped(range(len(players)), sides.__getitem__).items():
        game, named = GAMES[matches[number].game], [players[row].position or players[row].role for row in rows]
        if len(rows) == 5 and game.positions.keys() != set(named) and any(named):
            unsure.setdefault(game.name, []).append(rows)
        else:
            found[rows] = [name if name in game.positions and named.count(name) == 1 else None for name in named]
    for name, teams in unsure.items():
        hints = [(players[row].position, players[row].role) for team in teams for row in team]
        found[teams] = _assigned(GAMES[name].positions, hints, shares[teams])
    return found.tolist()


def _assigned(known: dict[str, Position], hints: list[tuple[str | None, str | None]], shares: Array) -> Array:
    """[teams, 5] names, from each player's stated position and role. None where nothing tells two players apart."""
    worth = {hint: [_worth(*hint, *each) for each in known.items()] for hint in set(hints)}
    apart = (shares[:, :, None] - [each.shares for each in known.values()]) / _SPREAD
    costs = np.nansum(apart**2, 3) - np.reshape([worth[hint] for hint in hints], (-1, 5, 5))  # [teams, 5, 5]
    totals = costs[:, np.arange(5), _ORDERS].sum(2)  # [teams, orders]
    best = totals <= totals.min(1, keepdims=True) + 1e-9
    first = _ORDERS[best.argmax(1)]
    disputed = (best[:, :, None] & (first[:, None] != _ORDERS)).any(1)
    return np.where(disputed, np.array(None), np.array(list(known), object)[first])


def _worth(given: str | None, role: str | None, name: str, position: Position) -> float:
    return _CERTAIN * (given == name) + _ROLE * (role in (name, *position.lanes))

"""Whether heroes can fill a team's five positions between them."""

from collections.abc import Sequence
from itertools import permutations
from math import factorial

import numpy as np

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Array

PRIOR_GAMES = 0.2  # in each position, so that a hero with no games may play anywhere
FITTING = 0.3  # the least chance that a suggested hero's position is still open
# The chance that heroes who went their usual ways would each have a position. Three real teams in a thousand have less.
PLAYABLE = 1e-3
_ORDERS = np.array(list(permutations(range(5))))  # [120, picks]: a position for each pick in turn
_SEATS = _ORDERS.T[:, :, None] == np.arange(5)  # [picks, 120, positions]


class HeroPositions:
    """Each hero's shares of its games in each position. With no games to go by, any team is playable."""

    def __init__(self, game: str, heroes: Sequence[int], games: Array) -> None:
        self.names, self.known = list(GAMES[game].positions), bool(games.sum())
        self._rows = {hero: row for row, hero in enumerate(heroes) if self.known}
        self._shares = position_shares(np.vstack([games.reshape(-1, 5), np.zeros(5)]))

    def fit(self, team: Sequence[int], hero: int) -> tuple[bool, str | None]:
        """Whether a hero leaves the team playable, and where it would play."""
        fits = self._shares[self._rows.get(hero, -1)] * open_positions(self._shares, self._of(team))[-1]
        if hero not in self._rows:
            return True, None
        return bool(fits.sum() >= FITTING) and not self.misfits([*team, hero]), self.names[fits.argmax()]

    def misfits(self, team: Sequence[int]) -> list[tuple[int, str]]:
        """If no team is like this one: the heroes that would have to play where they hardly ever do, and where."""
        weights = _fits(self._shares, self._of(team)).prod(0)
        seats = _ORDERS[weights.argmax(), : len(team)]
        chance = weights.sum() / factorial(5 - len(team))  # so many orders differ only in the seats not yet picked
        shares = self._shares[self._of(team), seats]
        odd = np.flatnonzero(shares <= max(shares.min(initial=1), 0.1)).tolist() if chance < PLAYABLE else ()
        return [(team[seat], self.names[seats[seat]]) for seat in odd]

    def _of(self, team: Sequence[int]) -> list[int]:
        return [self._rows.get(hero, -1) for hero in team]


def position_shares(games: Array) -> Array:
    """[heroes, 5], from each hero's games in each position."""
    return (games + PRIOR_GAMES) / (games + PRIOR_GAMES).sum(1, keepdims=True)


def open_positions(shares: Array, team: Sequence[int]) -> Array:
    """The chance that each position is still open, before the first pick and after each: [picks + 1, 5]."""
    weights = np.cumprod(np.vstack([np.ones(len(_ORDERS)), _fits(shares, team)]), 0)  # [picks + 1, 120]
    taken = np.concatenate([np.zeros_like(_SEATS[:1]), _SEATS[: len(team)].cumsum(0)])  # [picks + 1, 120, 5]
    return 1 - (weights[:, :, None] * taken).sum(1) / weights.sum(1, keepdims=True)


def _fits(shares: Array, team: Sequence[int]) -> Array:
    return shares[np.array(team, int)[:, None], _ORDERS.T[: len(team)]]

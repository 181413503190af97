"""What earlier drafts say about each next pick or ban: counts that fade with time, read as one feature each."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from kingmaker.analysis.positions import open_positions, position_shares
from kingmaker.pipelines.match.model import Array

RELATIONS = 4  # of an earlier choice to the side that now chooses: its own ban or pick, then the other's ban or pick
COUNTED = (*range(10), *range(18, 26))  # the features of popularity, slot, open positions and the team's own habits


class Drafted(NamedTuple):
    """One draft. Heroes are numbered from 0; a step whose hero is -1 has not been made."""

    sides: Array  # [steps], 0 or 1
    picks: Array  # [steps], 0 for a ban and 1 for a pick
    heroes: Array  # [steps]
    teams: Sequence[Hashable]  # None where unknown
    used: Array  # [2, heroes]: what each side has picked earlier in the series

    @property
    def chosen(self) -> Array:
        """[steps, heroes]"""
        return (self.heroes[:, None] == np.arange(self.used.shape[1])).astype(np.float32)

    @property
    def slots(self) -> Array:
        """Each step's place among the bans, or 20 more than its place among the picks."""
        return np.where(self.picks, 20 + self.picks.cumsum(), (1 - self.picks).cumsum()).clip(max=31)


class FadingCounts:
    """How often each hero was chosen in each context, against how often it was expected to be."""

    def __init__(self, contexts: int, heroes: int, half_life: float, prior: float) -> None:
        self._counts = np.zeros((2, contexts, heroes), np.float32)
        self._keep, self._prior = np.float32(0.5 ** (1 / half_life)), prior

    def lift(self) -> Array:
        """[contexts, heroes], as a logarithm."""
        return np.log((self._counts[0] + self._prior) / (self._counts[1] + self._prior))

    def add(self, contexts: Array, chosen: Array, expected: Array) -> None:
        """`contexts` is [steps, contexts], and the others [steps, heroes]."""
        self._counts *= self._keep
        self._counts += contexts.T @ np.stack([chosen, expected])


class DraftHabits:
    """Give it drafts in the order played: `features` of each, and then `add` it."""

    def __init__(self, heroes: int) -> None:
        self._popular = [FadingCounts(2, heroes, half_life, 0.1) for half_life in (6, 30, 200)]
        self._slots = [FadingCounts(32, heroes, half_life, 0.5) for half_life in (30, 200)]
        self._pairs = FadingCounts(2 * RELATIONS * heroes, heroes, 300, 1.0)
        self._teams: dict[Hashable, list[FadingCounts]] = defaultdict(
            lambda: [FadingCounts(RELATIONS, heroes, half_life, 0.5) for half_life in (5, 30)]
        )
        self.games = np.zeros((heroes, 5))  # in each position
        self._chosen = np.ones(heroes)
        self._repeats = np.zeros(2)  # picks of a hero that the team had used in the series; picks at which it had some

    @property
    def no_repeats(self) -> bool:
        """Whether the league forbids a team to repeat a hero in a series, as KPL does."""
        return bool(self._repeats[0] < 0.01 * self._repeats[1])

    @property
    def popularity(self) -> Array:
        """[heroes]: the logarithm of recent picks and bans."""
        return np.log(self._chosen)

    def open(self, draft: Drafted) -> Array:
        """[steps, heroes]"""
        taken = _earlier(draft) @ draft.chosen + draft.used[draft.sides] * draft.picks[:, None] * self.no_repeats
        return taken == 0

    def features(self, draft: Drafted) -> Array:
        """[steps, heroes, features]"""
        sides, picks, before = draft.sides, draft.picks, _before(draft)
        found = [row for tally in self._popular for lift in [tally.lift()] for row in (lift[picks], lift[1 - picks])]
        found += [tally.lift()[draft.slots] for tally in self._slots]
        found += list(self._fits(draft))
        lifts = self._pairs.lift().reshape(2, RELATIONS, *before.shape[-1:] * 2)
        for weights in (before, _before(draft, 0.4)):  # every earlier choice, and then mostly the last
            both = weights.transpose(1, 0, 2) @ lifts  # [bans and picks, RELATIONS, steps, heroes]
            found += list(np.where(picks[:, None], both[1], both[0]))
        teams = np.array([[tally.lift() for tally in self._teams[team]] for team in draft.teams])
        for whose in (sides, 1 - sides):
            found += list(teams[whose].reshape(len(sides), -1, teams.shape[-1]).transpose(1, 0, 2))
            found.append(draft.used[whose])
        return np.stack(found, -1, dtype=np.float32)

    def add(self, draft: Drafted, seated: Sequence[tuple[int, int]]) -> None:
        """`seated` has each hero and the position that it played."""
        chosen, picks = draft.chosen, draft.picks
        kinds, slots = np.eye(2, dtype=np.float32)[picks], np.eye(32, dtype=np.float32)[draft.slots]
        # Each count is set against what the simpler ones, and the heroes still open, would lead one to expect.
        closed = self._fits(draft)[0] * picks[:, None] + np.where(self.open(draft), 0, -30)
        even = softmax(closed)
        usual = softmax(closed := closed + self._popular[1].lift()[picks])
        in_slot = softmax(closed + self._slots[1].lift()[draft.slots])
        for tally in self._popular:
            tally.add(kinds, chosen, even)
        for tally in self._slots:
            tally.add(slots, chosen, usual)
        self._pairs.add((kinds[:, :, None, None] * _before(draft)[:, None]).reshape(len(picks), -1), chosen, in_slot)
        for side, team in enumerate(draft.teams):
            for tally in self._teams[team] if team is not None else ():
                tally.add(np.eye(RELATIONS, dtype=np.float32)[2 * (draft.sides != side) + picks], chosen, in_slot)
        used = draft.used[draft.sides] * picks[:, None]
        self._repeats += (used * chosen).sum(), used.any(1).sum()
        self._chosen = self._chosen * 0.5 ** (1 / 200) + chosen.sum(0) + 1e-3
        self.games *= 0.5 ** (1 / 300)
        for hero, position in seated:
            self.games[hero, position] += 1

    def _fits(self, draft: Drafted) -> Array:
        """The log chance that a hero's position is open in the chooser's team, and in the other: [2, steps, heroes]."""
        shares, fits = position_shares(self.games), []
        for side in (0, 1):
            own = (draft.sides == side) & (draft.picks == 1) & (draft.heroes >= 0)
            free = open_positions(shares, draft.heroes[own][:5])[(_earlier(draft) @ own).astype(int).clip(max=5)]
            fits.append(np.log(free @ shares.T + 0.003))
        return np.where(draft.sides[:, None], fits[::-1], fits)


def _earlier(draft: Drafted, fade: float = 1.0) -> Array:
    """[steps, steps]: whether the column comes before the row, weighted by `fade` for each step between."""
    between = np.subtract.outer(*[np.arange(len(draft.sides))] * 2) - 1
    return ((between >= 0) * fade ** between.clip(0)).astype(np.float32)


def _before(draft: Drafted, fade: float = 1.0) -> Array:
    """[steps, RELATIONS, heroes]: the choices made before each step."""
    relation = 2 * (draft.sides[:, None] != draft.sides) + draft.picks
    return (_earlier(draft, fade)[:, None] * (relation[:, None] == np.arange(RELATIONS)[:, None])) @ draft.chosen


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return (odds / odds.sum(-1, keepdims=True)).astype(np.float32)

"""What each player can see, from ticks fed in time order: a whole match at once, or many live ones tick by tick."""

from typing import NamedTuple

import numpy as np

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games.game import Game
from kingmaker.pipelines.match.model import Array, Match, Ticks
from kingmaker.pipelines.match.ticks import ACTIONS, HERO
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import HEROES, Observations
from kingmaker.pipelines.tables.samples.observation_kernels.memory import MEMORY, MOMENT
from kingmaker.pipelines.tables.samples.observation_kernels.tick_pass import observe
from kingmaker.pipelines.tables.samples.observation_kernels.units import MEASURED

RING = 1024  # ticks remembered: the longest lag at 50 ticks a second

_ROWS = {"t_ms": "i4", "unit": "i4", "kind": "i1", "team": "i1"}
_ROWS |= {"x": "f4", "y": "f4", "hp": "f4", "max_hp": "f4", "seen": "i1"}
_ACTS = {"action": "i1", "target": "i4", "target_kind": "i1"}


class LineUps(NamedTuple):
    """Both are int [matches, 10]: blue in 0 to 4, red in 5 to 9, each side in order of unit, -1 for an empty seat."""

    units: Array
    heroes: Array

    @classmethod
    def of(cls, *matches: Match) -> "LineUps":
        units, heroes = np.full((2, len(matches), HEROES), -1, np.int32)
        for index, match in enumerate(matches):
            slots = match.slots()
            for player in match.players:
                units[index, slots[player.unit]], heroes[index, slots[player.unit]] = player.unit, player.hero
        return cls(units, heroes)


class Observer:
    """Its memory of each match has a fixed size, so a tick costs the same at any minute."""

    def __init__(self, game: Game, line_ups: LineUps) -> None:
        mirror = {"centre": 1.0, "river": 2.0, "x": 3.0}[game.symmetry]
        self._frame = ((game.low + game.high) / 2, game.side / 2, mirror)
        self._seats, self._heroes = (_column(each, "i4") for each in line_ups)
        matches = len(self._seats)
        if not matches or {self._seats.shape, self._heroes.shape} != {(matches, HEROES)}:
            raise KingmakerError(f"line-ups need {HEROES} units and heroes for each match, with -1 for an empty seat")
        self._memories = np.zeros((matches, HEROES), MEMORY)
        moments = np.zeros((matches, RING, HEROES), MOMENT)
        self._state = (np.zeros(matches, np.int64), np.zeros((matches, RING), np.int64), moments, self._memories)

    def observe(self, ticks: Ticks, wanted: Array, tower_leads: Array | None = None) -> tuple[Observations, Array]:
        """Take in the ticks, and give the observations of the players' rows `wanted`, which ascend.

        A `match` column tells matches apart. `tower_leads` stand in where the ticks list no buildings.
        Also gives the unit behind each of an observation's candidate targets, or -1.
        """
        match, size, n = self.matches_of(ticks), len(ticks["t_ms"]), len(wanted)
        is_player = (self._seats[match[wanted]] == ticks["unit"][wanted, None]).any(1) & (ticks["kind"][wanted] == HERO)
        if not is_player.all() or (np.diff(wanted, prepend=0) < 0).any():
            raise KingmakerError("the rows to observe must ascend, and each be a hero of the line-ups")
        rows = (_column(match, "i4"), *(_column(ticks[name], kind) for name, kind in _ROWS.items()))
        acts = tuple(
            _column(ticks[name] if name in ticks else np.full(size, -1, kind), kind) for name, kind in _ACTS.items()
        )
        starts = np.flatnonzero((rows[1][1:] != rows[1][:-1]) | (rows[0][1:] != rows[0][:-1]))
        most = np.diff(starts, prepend=-1, append=size - 1).max()
        observations = Observations.blank(n, min(len(layout.MARKS) + most, layout.MAX_UNITS))
        candidates = np.full((n, len(layout.CANDIDATE_KINDS)), -1, np.int32)
        out = (*observations, candidates, np.zeros(n) if tower_leads is None else tower_leads.astype(float))
        wanted = _column(wanted, "i8")
        observe(self._frame, rows, acts, _measures(ticks), self._seats, self._heroes, self._state, wanted, out)
        return observations, candidates

    def matches_of(self, ticks: Ticks) -> Array:
        """Each row's match, once the ticks are known to be safe for the compiled pass, which checks no bounds."""
        if missing := [name for name in _ROWS if name not in ticks]:
            raise KingmakerError(f"the ticks lack the column {', '.join(missing)}")
        if len({values.shape for values in ticks.values()}) > 1:
            raise KingmakerError("the ticks' columns differ in length")
        if "action" in ticks and ticks["action"].max(initial=0) >= len(ACTIONS):
            raise KingmakerError(f"the column action must index {', '.join(ACTIONS)}")
        match = ticks["match"] if "match" in ticks else np.zeros(len(ticks["t_ms"]), np.int32)
        if match.min(initial=0) < 0 or match.max(initial=0) >= len(self._seats):
            raise KingmakerError(f"the column match must number the {len(self._seats)} line-ups from 0")
        return match

    def record(self, match: Array, slot: Array, action: Array, target: Array, target_kind: Array) -> None:
        """The actions taken from the newest tick, where its rows did not hold them."""
        for name, values in (("next_action", action), ("next_target", target), ("next_kind", target_kind)):
            self._memories[name][match, slot] = values


def _column(values: Array, dtype: str) -> Array:
    """Always read-only, as Arrow's columns are: Numba compiles again for each mix of array types."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def _measures(ticks: Ticks) -> tuple[Array, Array]:
    """The heroes' optional measures as [columns, hero rows], and each measure's column. Column 0 is all unknown."""
    heroes = np.flatnonzero(ticks["kind"] == HERO)
    names = ["", *(name for name in layout.DIVISORS if name in ticks)]
    values = np.empty((len(names), len(heroes)), np.float32)
    values[0] = np.nan
    for row, name in zip(values[1:], names[1:], strict=True):
        row[:] = ticks[name][heroes]
    return values, np.array([names.index(name) if name in names else 0 for name in MEASURED])

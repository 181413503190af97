"""Signals: the numbers that the default preset weighs. Each is blue's value less red's, in units where 1 matters.

A signal reads one frame alone. It is 0, no evidence, where the source does not record what it needs. Registered models
name their signals, so a signal's meaning never changes: add a new one instead.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kingmaker.pipelines.games import OBJECTIVES, VARIETIES, Game
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.training.joint.frame_arrays import FrameArrays

GOLD_FLOOR = 1000  # keeps the first minute's ratios calm


class GameState:
    """What the signals share. Arrays are [2, frames] by side, or [2, 5, frames] by hero."""

    def __init__(self, arrays: FrameArrays, game: Game, typical_gold: Array | float = 0.0) -> None:
        self.arrays, self.game = arrays, game
        self.gold_unit = (typical_gold + GOLD_FLOOR) / 10
        self._shares: dict[tuple[str, float], Array] = {}
        self._fallen: dict[float, Array] = {}

    def per_hero(self, values: Array) -> Array:
        """A side's mean, known only when all its heroes' values are."""
        return np.sum(values, 1, where=self._seated) / self._team_size

    def share(self, field: str, floor: float = 0.0) -> Array:
        """Each hero's amount over its team's mean, less 1. With no floor, scaling a whole team changes nothing."""
        if (field, floor) not in self._shares:
            values = self.arrays.slots(field) + np.float32(floor)
            self._shares[field, floor] = np.where(self._seated, values / self.per_hero(values)[:, None] - 1, np.nan)
        return self._shares[field, floor]

    def fallen(self, within_s: float) -> Array:
        """Near 1 for a hero who died within that time, and near 0 for the others."""
        if within_s not in self._fallen:
            self._fallen[within_s] = _within(self.arrays.slots("death_age_s"), within_s, within_s / 4)
        return self._fallen[within_s]

    @cached_property
    def advance(self) -> Array:
        """From -1 at a hero's own corner to 1 at the enemy's."""
        x, y = self._place
        return (x + y) * np.array([0.5, -0.5], np.float32)[:, None, None]

    @cached_property
    def width(self) -> Array:
        """From 0 in the middle lane to 1 in the far corners."""
        x, y = self._place
        return np.abs(x - y) / 2

    @cached_property
    def _place(self) -> list[Array]:
        return [(self.arrays.slots(axis) - self.game.low) / self.game.side * 2 - 1 for axis in "xy"]

    @cached_property
    def _seated(self) -> Array:
        return self.arrays.heroes >= 0

    @cached_property
    def _team_size(self) -> Array:
        return self._seated.sum(1, dtype=np.float32)


class Signal(NamedTuple):
    """`read` gives each side's value, or blue's lead. A `rising` signal never falls when a side gains, and its weight
    is kept positive. Its weight is believed to be about `expected`, give or take `spread`, before any data."""

    group: str
    read: Callable[[GameState], Array]
    rising: bool = True
    expected: float = 0.0
    spread: float = 0.3


def _within(age_s: Array, limit_s: float, softness_s: float) -> Array:
    return np.fmax(expit((limit_s - age_s) / softness_s), 0)  # 0 for NaN


def _fading(state: GameState, field: str, lasts_s: float) -> Array:
    return np.fmax(np.exp(-state.arrays.sides(f"{field}_age_s") / lasts_s), 0)


def _half(state: GameState, field: str) -> Array:
    return state.arrays.sides(field) / 2


def _wards(state: GameState, field: str) -> Array:
    """Per five minutes."""
    return state.arrays.sides(field) * 300 / (state.arrays.t_s + 180)


def _gold(state: GameState, statistic: str) -> Array:
    return state.arrays.column(f"gold_{statistic}") / state.gold_unit


def _unpaid(state: GameState, field: str) -> Array:
    """What happened after gold was last observed, and so is not yet counted in it."""
    return state.arrays.column(f"{field}_lead_change") * (state.arrays.column("gold_age_s") >= 15) / 2


def _objective(name: str) -> Iterator[tuple[str, Signal]]:
    yield name, Signal("objectives", partial(_half, field=name), rising=False)
    yield f"first_{name}", Signal("objectives", lambda s: np.minimum(s.arrays.sides(name), 1) / 2, rising=False)
    yield f"fresh_{name}", Signal("objectives", partial(_fading, field=name, lasts_s=90), rising=False)
    lasting = Signal("objectives", lambda s: _within(s.arrays.sides(f"{name}_age_s"), 270, 30), rising=False)
    yield f"lasting_{name}", lasting


def _deaths(seconds: int) -> Iterator[tuple[str, Signal]]:
    yield f"dead_{seconds}s", Signal("alive", lambda s: -s.fallen(seconds).sum(1) / 2)
    yield f"many_dead_{seconds}s", Signal("alive", lambda s: -(s.fallen(seconds).sum(1) ** 2) / 8)
    richest = Signal("alive", lambda s: -np.nansum(s.fallen(seconds) * np.maximum(s.share("gold"), 0), 1) * 2)
    yield f"rich_dead_{seconds}s", richest


def _scene(name: str) -> tuple[str, Signal]:
    return f"scene_{name}", Signal("scenes", lambda s: s.arrays.sides(f"share_{name}") * 2, rising=False, spread=0.2)


SIGNALS: dict[str, Signal] = {
    "gold_ratio": Signal("gold", lambda s: 10 * np.log(s.arrays.sides("gold") + GOLD_FLOOR), expected=0.5, spread=0.5),
    "gold_lead": Signal("gold", lambda s: _gold(s, "lead")),
    "gold_rout": Signal("gold", lambda s: _gold(s, "lead") - np.tanh(_gold(s, "lead"))),
    "gold_momentum": Signal("gold", lambda s: _gold(s, "lead_change_2min")),
    "gold_earlier": Signal("gold", lambda s: _gold(s, "lead") - _gold(s, "lead_change_2min")),
    "gold_mean": Signal("gold", lambda s: _gold(s, "lead_mean")),
    "gold_over_mean": Signal("gold", lambda s: _gold(s, "lead") - _gold(s, "lead_mean")),
    "gold_in_range": Signal("gold", lambda s: _gold(s, "lead") - (_gold(s, "lead_max") + _gold(s, "lead_min")) / 2),
    "gold_spent": Signal(
        "gold", lambda s: 10 * np.log(s.arrays.sides("gold") - s.arrays.sides("unspent") + GOLD_FLOOR)
    ),
    "kills": Signal("kills", lambda s: np.sqrt(s.arrays.sides("kills") + 1)),
    "kills_momentum": Signal("kills", lambda s: s.arrays.column("kills_lead_change_2min") / 3),
    "kills_mean": Signal("kills", lambda s: s.arrays.column("kills_lead_mean") / 5),
    "kills_over_mean": Signal(
        "kills", lambda s: (s.arrays.column("kills_lead") - s.arrays.column("kills_lead_mean")) / 5
    ),
    "kills_unpaid": Signal("kills", partial(_unpaid, field="kills")),
    "towers": Signal("towers", lambda s: s.arrays.sides("towers") / 3, spread=0.5),
    "towers_deep": Signal("towers", lambda s: s.arrays.sides("towers") ** 2 / 30),
    "towers_last": Signal("towers", lambda s: np.maximum(s.arrays.sides("towers") - 8, 0)),
    "towers_fresh": Signal("towers", partial(_fading, field="towers", lasts_s=60)),
    "towers_momentum": Signal("towers", lambda s: s.arrays.column("towers_lead_change_2min") / 2),
    "towers_mean": Signal("towers", lambda s: s.arrays.column("towers_lead_mean") / 2),
    "towers_unpaid": Signal("towers", partial(_unpaid, field="towers")),
    "experience": Signal("experience", lambda s: 10 * np.log(s.arrays.sides("xp") + 1000), spread=0.5),
    "experience_spread": Signal("experience", lambda s: 10 * s.per_hero(np.log(s.arrays.slots("xp") + 300)), False),
    "levels": Signal("experience", lambda s: s.arrays.sides("level") / 4),
    "creeps": Signal("experience", lambda s: 5 * np.log(s.arrays.sides("creeps") + 50), rising=False),
    **dict(signal for name in OBJECTIVES for signal in _objective(name)),
    **{name: Signal("objectives", partial(_half, field=name), rising=False, spread=0.2) for name in VARIETIES},
    "objectives": Signal("objectives", lambda s: s.arrays.sides("objectives") / 4, rising=False),
    "advance": Signal("map", lambda s: s.per_hero(s.advance) * 2, rising=False),
    "invasion": Signal("map", lambda s: s.per_hero(np.maximum(s.advance - 0.3, 0)) * 5, rising=False),
    "siege": Signal("map", lambda s: s.per_hero(np.maximum(s.advance - 0.55, 0)) * 10, rising=False),
    "at_home": Signal("map", lambda s: s.per_hero(expit((-0.85 - s.advance) * 50)) * 2.5, rising=False),
    "side_lanes": Signal("map", lambda s: s.per_hero(s.width) * 3, rising=False),
    **{name: Signal("map", partial(_wards, field=name), False, spread=0.1) for name in ("true_wards", "ward_kills")},
    "alive": Signal("alive", lambda s: s.arrays.sides("alive") / 2),
    **dict(signal for seconds in (15, 45, 90) for signal in _deaths(seconds)),
    **dict(map(_scene, SCENES)),
    "gold_concentration": Signal("heroes", lambda s: s.per_hero(s.share("gold") ** 2) * 10, False, spread=0.2),
}

# `heroes` is which heroes hold a team's gold and experience; `draft` is the line-ups alone; `teams` is who plays.
GROUPS = ("gold", "kills", "towers", "experience", "objectives", "map", "alive", "scenes", "heroes", "draft", "teams")


def read_signals(state: GameState, names: Sequence[str]) -> Array:
    """float32 [frames, signals]"""
    values = np.empty((len(names), len(state.arrays)), np.float32)
    with np.errstate(all="ignore"):
        for row, name in zip(values, names, strict=True):
            read = SIGNALS[name].read(state)
            row[:] = read[0] - read[1] if read.ndim == 2 else read
    values[np.isnan(values)] = 0
    return np.ascontiguousarray(values.clip(-1e3, 1e3, out=values).T)

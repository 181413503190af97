"""Signals: the numbers that the default preset weighs. Each is blue's value less red's, in units where 1 matters.

A signal reads one frame alone, and is NaN where the source does not record what it needs. Registered models name their
signals, so a signal's meaning never changes: add a new one instead.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES, OBJECTIVES, VARIETIES
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.spec import GOLD_FLOOR, LATEST, JointSpec


class GameState:
    """What the signals share. Arrays are [2, frames] by side, or [2, 5, frames] by hero."""

    def __init__(self, arrays: FrameArrays, spec: JointSpec) -> None:
        self.arrays, self.spec, self.game = arrays, spec, GAMES[spec.game]
        if spec.timelines is not None:
            self.game = self.game.in_mode(spec.mode)
        self.time = (arrays.t_s / spec.typical_s).astype(np.float32)
        self.gold_unit = (spec.gold_at(arrays.t_s) + GOLD_FLOOR) / 10
        self._shares: dict[tuple[str, float], Array] = {}
        self._fallen: dict[float, Array] = {}

    def unpaid(self, resource: str) -> Array | float:
        """What blue's lead in `gold` or `xp` is likely to have gained since it was last observed, [frames]."""
        total: Array | float = 0.0
        for name, (level, slope) in self.spec.prices.get(resource, {}).items():
            price = level + slope * np.minimum(self.time, LATEST)
            if name == "lead":  # the side ahead tends to earn more
                minutes = np.minimum(self.arrays.column("gold_age_s") / 60, 1)
                total += np.nan_to_num(self.arrays.lead(resource) * minutes) * price.clip(-1, 1)
            else:
                total += np.nan_to_num(self._since_observed(name)) * price.clip(min=0)
        return total

    def _since_observed(self, name: str) -> Array:
        if name in ("kills", "towers"):
            return self.arrays.column(f"{name}_lead_unpaid")
        return np.subtract(*(self.arrays.sides(f"{name}_age_s") < self.arrays.column("gold_age_s")), dtype=np.float32)

    @cached_property
    def unpaid_gold(self) -> Array | float:
        return self.unpaid("gold")

    @cached_property
    def xp(self) -> Array:
        return self.arrays.sides("xp") + np.array([[0.5], [-0.5]], np.float32) * self.unpaid("xp")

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
    is kept positive. Before any data, its weight is believed to be the starter's, give or take `spread`."""

    group: str
    read: Callable[[GameState], Array]
    rising: bool = True
    spread: float = 0.3


def _within(age_s: Array, limit_s: float, softness_s: float) -> Array:
    return np.fmax(expit((limit_s - age_s) / softness_s), 0)  # 0 for NaN


def _fading(state: GameState, field: str, lasts_s: float) -> Array:
    return np.fmax(np.exp(-state.arrays.sides(f"{field}_age_s") / lasts_s), 0)


def _half(state: GameState, field: str) -> Array:
    return state.arrays.lead(field) / 2


def _wards(state: GameState, field: str) -> Array:
    """Per five minutes."""
    return state.arrays.sides(field) * 300 / (state.arrays.t_s + 180)


def _gold(state: GameState, statistic: str) -> Array:
    unpaid = state.unpaid_gold if statistic in ("lead", "lead_change_2min") else 0
    return (state.arrays.column(f"gold_{statistic}") + unpaid) / state.gold_unit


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
    "gold_lead": Signal("gold", lambda s: _gold(s, "lead"), spread=0.5),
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
    "kills_lead": Signal("kills", lambda s: s.arrays.lead("kills") / 5),
    "kills_momentum": Signal("kills", lambda s: s.arrays.column("kills_lead_change_2min") / 3),
    "kills_mean": Signal("kills", lambda s: s.arrays.column("kills_lead_mean") / 5),
    "kills_over_mean": Signal(
        "kills", lambda s: (s.arrays.column("kills_lead") - s.arrays.column("kills_lead_mean")) / 5
    ),
    "towers": Signal("towers", lambda s: s.arrays.lead("towers") / 3, spread=0.5),
    "towers_deep": Signal("towers", lambda s: s.arrays.sides("towers") ** 2 / 30),
    "towers_last": Signal("towers", lambda s: np.maximum(s.arrays.sides("towers") - 8, 0)),
    "towers_fresh": Signal("towers", partial(_fading, field="towers", lasts_s=60)),
    "towers_momentum": Signal("towers", lambda s: s.arrays.column("towers_lead_change_2min") / 2),
    "towers_mean": Signal("towers", lambda s: s.arrays.column("towers_lead_mean") / 2),
    "experience": Signal("experience", lambda s: 10 * np.log(np.maximum(s.xp, 0) + 1000), spread=0.5),
    "experience_lead": Signal("experience", lambda s: (s.arrays.lead("xp") + s.unpaid("xp")) / s.gold_unit),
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

# Where a frame lacks a signal, it is inferred from whichever of these it has.
ANCHORS = ("gold_lead", "experience_lead", "kills_lead", "towers")
OWN = "own:"  # before the name of a user's own column


def _unpaid(state: GameState, field: str) -> Array:
    return state.arrays.column(f"{field}_lead_change") * (state.arrays.column("gold_age_s") >= 15) / 2


# No new model takes these, but stored ones name them.
RETIRED = {
    "gold_ratio": Signal("gold", lambda s: 10 * np.log(s.arrays.sides("gold") + GOLD_FLOOR)),
    **{f"{field}_unpaid": Signal(field, partial(_unpaid, field=field)) for field in ("kills", "towers")},
}


def signal_named(name: str) -> Signal:
    if name.startswith(OWN):
        column = name.removeprefix(OWN)
        group = f"own_{column}" if column in GROUPS else column
        return Signal(group, lambda s: s.arrays.lead(column) / s.spec.own_scales[column], rising=False, spread=0.5)
    if signal := SIGNALS.get(name) or RETIRED.get(name):
        return signal
    raise KingmakerError(
        f"the model needs the feature {name!r}, which this Kingmaker lacks; use the one that trained it"
    )


def read_signals(state: GameState, names: Sequence[str]) -> Array:
    """float32 [frames, signals], with NaN where unknown."""
    values = np.empty((len(names), len(state.arrays)), np.float32)
    with np.errstate(all="ignore"):
        for row, name in zip(values, names, strict=True):
            read = signal_named(name).read(state)
            row[:] = read[0] - read[1] if read.ndim == 2 else read
    return np.ascontiguousarray(values.clip(-1e3, 1e3, out=values).T)


def read_anchors(state: GameState) -> tuple[Array, Array]:
    """Each anchor alone and times the time, [frames, 2 × ANCHORS], 0 where unknown; and which are known, as bits."""
    values = read_signals(state, ANCHORS)
    known = ~np.isnan(values) @ (1 << np.arange(len(ANCHORS)))
    values = np.nan_to_num(values)
    return np.hstack([values, values * np.minimum(state.time, LATEST)[:, None]]), known

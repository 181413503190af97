"""The description of a joint model, and what its networks give."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from kingmaker.pipelines.games import Game
from kingmaker.pipelines.match.model import TEAM_SIZES, Array
from kingmaker.training.engine.model import Spec
from kingmaker.training.joint.teams import Teams

GOLD_STEP_S = 120
STALE_DAYS = 730  # over which patches wear away what was learnt of the heroes
GOLD_FLOOR = 1000  # keeps the first minute's ratios calm
LATEST = 1.4  # of a typical match's length; the weights change no more after it
OPENING = 0.1  # of a typical match's length: the gold that a team starts with, or is sure to earn, as so much time


@dataclass(frozen=True, kw_only=True)
class JointSpec(Spec):
    preset: str = "default"
    heroes: tuple[int, ...] = ()  # a hero's row in every table is its place here plus 1; row 0 is any other hero
    signals: tuple[str, ...] = ()  # the starter's, and those that varied in training
    groups: tuple[str, ...] = ()  # in the order of its contributions
    typical_s: float  # the length of a typical match
    typical_gold: tuple[float, ...]  # a side's gold, every GOLD_STEP_S
    share_spreads: tuple[float, ...] = (1.0,) * 3  # how unevenly a team's heroes hold each of `hero_statistics.SHARES`
    hero_spread: float = 0.1  # of the heroes' worth, in log-odds
    embedding: int = 2
    hidden: int = 0
    dropout: float = 0.0
    days: tuple[int, ...] = ()  # of its first and last training match, from 1970
    teams: Teams = Teams()  # noqa: RUF009 - frozen
    # What an event pays in `gold` and `xp`, at the start and more by a typical match's end.
    prices: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)
    own_scales: dict[str, float] = field(default_factory=dict)  # the usual size of each of the user's own leads
    positions: tuple[tuple[int, ...], ...] = ()  # for each of `heroes`, its training games in each of the five
    timelines: int | None = None  # how many it was trained on; None in formats 1 and 2, which are `frozen`'s

    @classmethod
    def in_units_of(cls, game: Game, mode: str, timelines: int = 0, **fields: Any) -> "JointSpec":
        """Time counts in typical matches and gold in what a team has typically earned, so weights suit any game."""
        t_s = np.arange(0, 1.5 * game.typical_s + GOLD_STEP_S, GOLD_STEP_S) + OPENING * game.typical_s
        gold = tuple((t_s * game.gold_per_s * TEAM_SIZES[mode] / 5 - GOLD_FLOOR).tolist())
        return cls(
            game=game.name, mode=mode, typical_s=game.typical_s, typical_gold=gold, timelines=timelines, **fields
        )

    @property
    def line_ups_only(self) -> bool:
        return not self.signals

    @property
    def timeless(self) -> bool:
        """Results alone do not say when a hero is strong."""
        return self.line_ups_only or self.timelines == 0

    def rows_of(self, heroes: Array) -> Array:
        known = np.array([-1, *self.heroes])
        order = np.argsort(known)
        rows = order[np.minimum(np.searchsorted(known, heroes, sorter=order), len(known) - 1)]
        return np.where(known[rows] == heroes, rows, 0)

    def freshness(self, days: Array) -> Array:
        """How much of what it learnt of the heroes still holds: 1 within its training period, or with no date."""
        beyond = np.nan_to_num(days - days.clip(self.days[0], self.days[1])) if self.days else np.zeros_like(days)
        return np.exp(-abs(beyond) / STALE_DAYS)

    def gold_at(self, t_s: Array) -> Array:
        return np.interp(t_s, np.arange(len(self.typical_gold)) * GOLD_STEP_S, self.typical_gold).astype(np.float32)


class Forecast(NamedTuple):
    """The side bias and the contributions sum to the log-odds or, in the paper preset, to the probability."""

    logit: Tensor  # [frames], for blue
    side_bias: Tensor  # [frames]
    contributions: Tensor  # [frames, groups]

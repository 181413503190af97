"""The description of a joint model, and what its networks give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from kingmaker.pipelines.match.model import Array
from kingmaker.training.engine.model import Spec
from kingmaker.training.joint.teams import Teams

GOLD_STEP_S = 120
STALE_DAYS = 730  # over which patches wear away what was learnt of the heroes


@dataclass(frozen=True, kw_only=True)
class JointSpec(Spec):
    preset: str
    heroes: tuple[int, ...]  # a hero's row in every table is its place here plus 1; row 0 is any other hero
    signals: tuple[str, ...]  # those that varied in training
    groups: tuple[str, ...]  # those that it was trained on, in the order of its contributions
    typical_s: float  # the median length of a match
    typical_gold: tuple[float, ...]  # a side's mean gold, every GOLD_STEP_S
    share_spreads: tuple[float, ...]  # how unevenly a team's heroes hold each of `hero_statistics.SHARES`
    hero_spread: float  # of the heroes' worth, in log-odds
    embedding: int
    hidden: int
    dropout: float
    days: tuple[int, ...] = ()  # of its first and last training match, from 1970
    teams: Teams = Teams()  # noqa: RUF009 - frozen

    @property
    def line_ups_only(self) -> bool:
        return not self.signals

    def rows_of(self, heroes: Array) -> Array:
        known = np.array([-1, *self.heroes])
        order = np.argsort(known)
        rows = order[np.minimum(np.searchsorted(known, heroes, sorter=order), len(known) - 1)]
        return np.where(known[rows] == heroes, rows, 0)

    def freshness(self, days: Array) -> Array:
        """1 for a match from its training period or with no date, and towards 0 the further from it."""
        beyond = np.nan_to_num(days - days.clip(self.days[0], self.days[1])) if self.days else np.zeros_like(days)
        return np.exp(-abs(beyond) / STALE_DAYS)

    def gold_at(self, t_s: Array) -> Array:
        return np.interp(t_s, np.arange(len(self.typical_gold)) * GOLD_STEP_S, self.typical_gold).astype(np.float32)


class Forecast(NamedTuple):
    """The side bias and the contributions sum to the log-odds or, in the paper preset, to the probability."""

    logit: Tensor  # [frames], for blue
    side_bias: Tensor  # [frames]
    contributions: Tensor  # [frames, groups]

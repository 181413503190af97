"""The draft's part of a report: synergies, counters and power curves."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from kingmaker.analysis.timeline import Timeline
from kingmaker.report.overview import Context
from kingmaker.report.words import MatchNames
from kingmaker.training.joint.model import Joint

POINTS = 25  # percentage points for one unit of log-odds, in an even game
SHOWN = 5
NEGLIGIBLE = 0.05  # points
CURVE_STEPS = 13


class Pair(NamedTuple):
    """What `team`, the first hero's, gains from the two."""

    team: int
    first: str
    second: str
    points: float


class DraftSection:
    """One model's view of its heroes, worked out once for any number of matches."""

    def __init__(self, model: Joint) -> None:
        self._rows = {hero: row for row, hero in enumerate(model.spec.heroes)}
        self._times_s = np.linspace(0, 1.2 * model.spec.typical_s, 1 if model.spec.timeless else CURVE_STEPS)
        self._synergy, self._counters = POINTS * model.synergy(), POINTS * model.counters()
        self._power = POINTS * model.power_curves(self._times_s)

    def of(self, timeline: Timeline, names: MatchNames) -> Context | None:
        """None if the model knows none of the match's heroes."""
        known = [player for player in timeline.match.players if player.hero in self._rows]
        if not known:
            return None
        sides = [[(names.units[p.unit], self._rows[p.hero]) for p in known if p.team == team] for team in (0, 1)]
        synergies = [
            Pair(team, first, second, float(self._synergy[i, j]))
            for team, side in enumerate(sides)
            for (first, i), (second, j) in combinations(side, 2)
        ]
        counters = [
            Pair(0, blue, red, points) if points > 0 else Pair(1, red, blue, -points)
            for (blue, i), (red, j) in product(*sides)
            for points in [float(self._counters[i, j])]
        ]
        return {
            "reach": max(np.ceil(abs(self._power[[self._rows[player.hero] for player in known]]).max()), 1),
            "synergies": _strongest(synergies),
            "counters": _strongest(counters),
            "t_s": self._times_s.round().tolist(),
            "power": [
                [(name, [round(x, 2) for x in self._power[row].tolist()]) for name, row in side] for side in sides
            ],
        }


def _strongest(pairs: list[Pair]) -> list[Pair]:
    strongest = sorted(pairs, key=lambda pair: -abs(pair.points))[:SHOWN]
    return [pair for pair in strongest if abs(pair.points) >= NEGLIGIBLE]

"""A linear rating, and what every rating offers. Nothing here needs PyTorch."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.match.box_scores import INDICATORS, PUBLISHED, numbers
from kingmaker.pipelines.match.model import Array


class Explanation(NamedTuple):
    """The rating is the sum of these."""

    base: float
    indicators: Array  # [lines, INDICATORS]
    context: Array  # [lines]


class Rater(Protocol):
    """It takes `STAT_LINES`, whole teams together. A line with a `problem` gets a filler."""

    @property
    def label(self) -> str: ...

    def explain(self, lines: pa.Table) -> Explanation: ...


@dataclass(frozen=True)
class Formula:
    weights: tuple[float, ...] = PUBLISHED  # the intercept first

    @property
    def label(self) -> str:
        return "published" if self.weights == PUBLISHED else "linear"

    def rate(self, lines: pa.Table) -> Array:
        return self.weights[0] + self.explain(lines).indicators.sum(1)

    def explain(self, lines: pa.Table) -> Explanation:
        terms = numbers(lines, INDICATORS) * self.weights[1:] + 0.0  # adding zero turns -0.0 into 0.0
        return Explanation(self.weights[0], terms, np.zeros(len(lines)))


def least_squares(box: Array, ratings: Array) -> Formula:
    """An indicator that never varies gets no weight."""
    weights = np.linalg.lstsq(box - box.mean(0), ratings - ratings.mean(), rcond=1e-10)[0]
    return Formula((float(ratings.mean() - box.mean(0) @ weights), *weights.tolist()))

"""A model's mean loss, and its paired gain over another. A match is one draw, since its rows share one result."""

import heapq
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import stdtrit

from kingmaker.pipelines.tables.splits import match_hash

MOST_MATCHES = 5000  # that are scored, of each source and depth


class Estimate(NamedTuple):
    value: float
    error: float  # the standard error
    matches: int

    @property
    def interval(self) -> tuple[float, float]:
        """The central 95%, by Student's t."""
        reach = self.error * float(stdtrit(self.matches - 1, 0.975))
        return self.value - reach, self.value + reach

    def minus(self, other: "Estimate") -> "Estimate":
        """For estimates from different matches."""
        error = math.hypot(self.error, other.error)
        return Estimate(self.value - other.value, error, min(self.matches, other.matches))

    def __str__(self) -> str:
        return "{:+.4f} ({:+.4f} to {:+.4f})".format(self.value, *self.interval)


def bounded(matches: pa.Table) -> list[str]:
    """The ids of a fixed sample. Each source and depth has its own, so that many box scores crowd out no timeline."""
    groups = matches.group_by(["game", "source", "depth"]).aggregate([("match_id", "list")]).to_pydict()
    return sorted(
        match_id
        for game, match_ids in zip(groups["game"], groups["match_id_list"], strict=True)
        for match_id in heapq.nsmallest(MOST_MATCHES, match_ids, key=lambda each: match_hash(f"scored/{game}", each))
    )


def mean_loss(rows: pd.DataFrame, column: str, metric: str) -> Estimate:
    """`rows` are those of `Task.match_losses`."""
    mean = _weighted_mean(rows, rows[column])
    if metric != "rmse" or not mean.value:
        return mean
    root = math.sqrt(mean.value)
    return Estimate(root, mean.error / (2 * root), mean.matches)


def gain(rows: pd.DataFrame, column: str, over: str, metric: str) -> Estimate:
    """How much lower the loss of `column` is."""
    saved = _weighted_mean(rows, rows[over] - rows[column])
    # The difference of two roots is that of their squares, divided by their sum.
    scale = sum(mean_loss(rows, each, metric).value for each in (column, over)) if metric == "rmse" else 1.0
    return Estimate(saved.value / scale, saved.error / scale, saved.matches) if scale else saved


def _weighted_mean(rows: pd.DataFrame, sums: pd.Series) -> Estimate:
    """With the standard error of a ratio. What too few matches leave unknown is NaN, which passes no test."""
    match = pd.factorize(rows["match_id"])[0]
    totals, weights = (np.bincount(match, each.to_numpy(float)) for each in (sums, rows["weight"]))
    count = len(totals)
    with np.errstate(all="ignore"):
        mean = np.divide(totals.sum(), weights.sum())
        error = np.sqrt(np.square(totals - mean * weights).sum() * np.divide(count, count - 1)) / weights.sum()
    return Estimate(float(mean), float(error), count)

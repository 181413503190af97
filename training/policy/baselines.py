"""What the policy must beat. Each baseline sees the policy's own inputs and is fitted to the natural mix."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.labels import cell, direction
from kingmaker.pipelines.tables.samples.layout import CANDIDATE_KINDS, OWN_FEATURES, TARGET_KINDS, Observations
from kingmaker.pipelines.tables.samples.packing import unpack
from kingmaker.training.policy import features
from kingmaker.training.policy.features import HEADS

SMOOTHINGS = (0.3, 1, 3, 10, 30, 100, 300, 1000)  # how many rows the overall frequencies count for
# What the hero was last seen doing, and how many values each has, with one for "nothing yet".
HABITS = {"action": len(ACTIONS) + 1, "target": len(TARGET_KINDS) + 1, "heading": layout.DIRECTIONS + 1,
          "cell": layout.GLOBAL_CELLS**2}  # fmt: skip


@dataclass
class SampleArrays:
    """Samples in memory, as the baselines read them."""

    observations: Observations
    labels: dict[str, Array]

    @classmethod
    def of(cls, table: pa.Table) -> "SampleArrays":
        return cls(unpack(features.decode(table)), features.labels(table))

    @cached_property
    def habits(self) -> dict[str, Array]:
        own, place = self.observations.own, self.observations.units[:, 0, 1:3] @ [1, 1j] / layout.SCALE

        def last(names: list[str]) -> Array:
            flags = own[:, [OWN_FEATURES.index(name) for name in names]]
            return np.where(flags.any(1), flags.argmax(1) + 1, 0)

        facing = OWN_FEATURES.index("facing_x")
        return {
            "action": last([f"last_{action}" for action in ACTIONS]),
            "target": last([f"last_hit_{kind}" for kind in TARGET_KINDS]),
            "heading": direction(own[:, facing : facing + 2] @ [1, 1j]) + 1,
            "cell": cell(place, 2, layout.GLOBAL_CELLS),
        }

    @cached_property
    def candidates(self) -> Array:
        """Which slots hold a unit of the kind that was targeted: the policy is told as much."""
        present = np.hstack([self.observations.heroes[..., 0], self.observations.nearby[..., 0]]) != 0
        return present[:, : len(CANDIDATE_KINDS)] & (self.labels["target_kind"][:, None] == CANDIDATE_KINDS)

    def weights(self, head: str) -> tuple[Array, Array]:
        """The rows that have the head's label, and their weights, scaled to sum to their effective number."""
        rows = np.flatnonzero(self.labels[head] >= 0)
        weights = self.labels["weight"][rows].astype(float)
        return rows, weights * weights.sum() / max((weights**2).sum(), 1e-9)


# Gives the probabilities [rows, classes] of one head.
Baseline = Callable[[SampleArrays, str], Array]


def _frequencies(train: SampleArrays, head: str) -> Array:
    rows, weights = train.weights(head)
    counts = np.bincount(train.labels[head][rows], weights, HEADS[head]) + 0.5
    return counts / counts.sum()


def frequencies(train: SampleArrays, validation: SampleArrays) -> Baseline:
    tables = {head: _frequencies(train, head) for head in HEADS}
    return lambda seen, head: np.broadcast_to(tables[head], (len(seen.labels[head]), HEADS[head]))


def persistence(train: SampleArrays, validation: SampleArrays) -> Baseline:
    """A smoothed count table for each head, over whichever habit and smoothing does best on the validation rows."""
    chosen = {head: _best_table(train, validation, head) for head in HEADS}
    return lambda seen, head: chosen[head][1][seen.habits[chosen[head][0]]]


def _best_table(train: SampleArrays, validation: SampleArrays, head: str) -> tuple[str, Array]:
    rows, weights = train.weights(head)
    prior, size = _frequencies(train, head), HEADS[head]
    judge, smoothings = (validation, SMOOTHINGS) if (validation.labels[head] >= 0).any() else (train, (30,))
    judged, judged_weights = judge.weights(head)
    best, lowest = ("action", prior[None]), np.inf
    for habit, values in HABITS.items():
        pairs = train.habits[habit][rows].astype(np.int64) * size + train.labels[head][rows]
        counts = np.bincount(pairs, weights, values * size).reshape(values, size)
        for smoothing in smoothings:
            table = (counts + smoothing * prior) / (counts.sum(1, keepdims=True) + smoothing)
            loss = -np.log(table[judge.habits[habit][judged], judge.labels[head][judged]]) @ judged_weights
            if loss < lowest:
                best, lowest = (habit, table), loss
    return best


def lightgbm(train: SampleArrays, validation: SampleArrays) -> Baseline:
    """Boosted trees on the vector features, stopped early on the validation rows."""
    vectors = _vectors(train)
    varied = np.flatnonzero((vectors != vectors[:1]).any(0))
    fitted = {head: _boosted(train, validation, head, varied) for head in HEADS}
    return lambda seen, head: fitted[head](seen)


def _vectors(seen: SampleArrays) -> Array:
    line_up, heroes, nearby, own, _ = seen.observations
    flat = (each.reshape(len(each), math.prod(each.shape[1:])) for each in (heroes, nearby, own))
    return np.hstack([line_up[:, :1], *flat], dtype=np.float32)


def _boosted(
    train: SampleArrays, validation: SampleArrays, head: str, varied: Array
) -> Callable[[SampleArrays], Array]:
    import lightgbm as lgb

    prior = _frequencies(train, head)
    # Classes too rare to split on share one class, and then their probability by frequency.
    common = np.bincount(train.labels[head] + 1, minlength=HEADS[head] + 1)[1:] >= 30
    if not common.any():
        return lambda seen: np.tile(prior, (len(seen.labels[head]), 1))
    group = np.where(common, common.cumsum(), 0)
    start = np.maximum(np.bincount(group, prior), 1e-9)

    def inputs(seen: SampleArrays) -> Array:
        given = [seen.labels[name] for name in features.GIVEN.get(head, ())]
        return np.column_stack([_vectors(seen)[:, varied], *given]).astype(np.float32)

    def dataset(seen: SampleArrays) -> lgb.Dataset:
        rows, weights = seen.weights(head)
        scores = np.tile(np.log(start), (len(rows), 1))
        return lgb.Dataset(inputs(seen)[rows], group[seen.labels[head][rows]], weight=weights, init_score=scores)

    settings = {
        "objective": "multiclass", "num_class": len(start), "learning_rate": 0.1, "num_leaves": 15, "max_bin": 63,
        "min_data_in_leaf": 50, "lambda_l2": 30, "feature_fraction": 0.3, "seed": 0, "force_col_wise": True,
        "verbose": -1,
    }  # fmt: skip
    if (validation.labels[head] >= 0).any():
        stop = lgb.early_stopping(8, verbose=False, min_delta=1e-3)
        booster = lgb.train(settings, dataset(train), 400, [dataset(validation)], callbacks=[stop])
    else:
        booster = lgb.train(settings, dataset(train), 40)

    def predict(seen: SampleArrays) -> Array:
        odds = np.exp(booster.predict(inputs(seen), raw_score=True)) * start
        return (odds / odds.sum(1, keepdims=True) / start)[:, group] * prior

    return predict

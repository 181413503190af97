"""Exact Shapley values of the seven indicators, for a rating that is a clipped sum of terms."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kingmaker.pipelines.match.box_scores import INDICATORS
from kingmaker.pipelines.match.model import Array

_COUNT = len(INDICATORS)
_COALITIONS = (np.arange(2**_COUNT)[:, None] >> np.arange(_COUNT)) & 1  # [128, 7]: 1 where the line's own value is used
_CHANCE = np.array([1 / (_COUNT * math.comb(_COUNT - 1, others)) for others in range(_COUNT)])
_WEIGHTS = _CHANCE[_COALITIONS.sum(1, keepdims=True) - _COALITIONS] * (2 * _COALITIONS - 1)


def shapley(
    terms: Callable[[Array], Array], groups: Sequence[Sequence[int]], box: Array, usual: Array, limits: Sequence[float]
) -> tuple[Array, Array]:
    """The rating of `usual` [lines], and what each indicator of `box` adds to it [lines, INDICATORS].

    `terms(box)` is [lines, groups], and a term depends only on its group's indicators. So one call tries a
    combination of every group at once, and the largest group alone sets the number of calls.
    """
    bit = np.zeros(_COUNT, np.int64)
    for group in groups:
        bit[list(group)] = 1 << np.arange(len(group))
    tried = np.stack([terms(np.where(call & bit, box, usual)) for call in range(2 * bit.max())])
    calls = [(_COALITIONS * bit)[:, list(group)].sum(1) for group in groups]
    ratings = np.sum([tried[call, :, term] for term, call in enumerate(calls)], 0).clip(*limits)
    return ratings[0], (ratings - ratings[0]).T @ _WEIGHTS

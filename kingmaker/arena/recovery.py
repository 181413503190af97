"""How well a joint model has recovered the synergies and counters planted in the arena."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import spearmanr

from kingmaker.arena import roster
from kingmaker.pipelines.match.model import Array


def recovery(heroes: Sequence[int], synergy: Array, counters: Array) -> dict[str, float]:
    """Spearman's correlation of learnt with planted values, over every pair that can meet. Rows follow `heroes`."""
    first, second = np.triu_indices(len(heroes), 1)
    one, other = (np.array(heroes)[each] - 1 for each in (first, second))
    mates = roster.ROLE[one] != roster.ROLE[other]  # a team has one hero of each role
    return {
        "synergies": float(spearmanr(synergy[first, second][mates], roster.SYNERGY[one, other][mates]).statistic),
        "counters": float(spearmanr(counters[first, second], roster.COUNTER[one, other]).statistic),
    }

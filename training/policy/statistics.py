"""One pass over the training labels, for all that the policy fixes before it learns."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.samples.layout import HEROES
from kingmaker.training.policy import features
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.features import HEADS

FEW_ROWS = 40_000


@dataclass
class LabelStatistics:
    matches: set[str] = field(default_factory=set)
    heroes: set[int] = field(default_factory=set)
    counts: dict[str, Array] = field(default_factory=lambda: {name: np.zeros(size) for name, size in HEADS.items()})
    targeted: set[int] = field(default_factory=set)
    untargeted: set[int] = field(default_factory=set)
    friendly: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, rows: Samples) -> "LabelStatistics":
        statistics = cls()
        for table in rows.tables(["match_id", "line_up", *features.LABELS]):
            labels = features.labels(table)
            statistics.matches.update(table["match_id"].unique().to_pylist())
            statistics.heroes.update(pc.list_flatten(table["line_up"]).unique().to_pylist())
            for name, size in HEADS.items():
                statistics.counts[name] += np.bincount(labels[name] + 1, minlength=size + 1)[1:]
            statistics.targeted.update(np.unique(labels["action"][labels["target_kind"] >= 0]).tolist())
            statistics.untargeted.update(np.unique(labels["action"][labels["target_kind"] < 0]).tolist())
            on_ally = (labels["target_slot"] >= 0) & (labels["target_slot"] < HEROES // 2)
            statistics.friendly.update(np.unique(labels["action"][on_ally]).tolist())
        statistics.heroes.discard(-1)
        return statistics

    @property
    def scarcity(self) -> float:
        """How hard to regularise: 1 for up to `FEW_ROWS` samples, and in inverse proportion beyond."""
        return min(1.0, FEW_ROWS / max(int(self.counts["action"].sum()), 1))

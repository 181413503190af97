"""One pass over the training labels, for all that the policy fixes before it learns."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import HEROES, SCENES
from kingmaker.training.policy import features
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.features import HEADS

CLASSES = (len(SCENES), len(ACTIONS))


@dataclass
class LabelStatistics:
    heroes: set[int] = field(default_factory=set)
    counts: dict[str, Array] = field(default_factory=lambda: {name: np.zeros(size) for name, size in HEADS.items()})
    kept: Array = field(default_factory=lambda: np.zeros(CLASSES))  # samples of each scene and action
    ticks: Array = field(default_factory=lambda: np.zeros(CLASSES))  # and how many ticks they stand for
    alone: bool = True
    targeted: set[int] = field(default_factory=set)
    untargeted: set[int] = field(default_factory=set)
    friendly: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, rows: Samples) -> "LabelStatistics":
        statistics = cls()
        for table in rows.tables(["line_up", *features.LABELS]):
            labels = features.labels(table)
            line_ups = pc.list_flatten(table["line_up"]).to_numpy()
            statistics.heroes.update(np.unique(line_ups).tolist())
            statistics.alone &= bool((line_ups >= 0).sum() == len(table))
            np.add.at(statistics.kept, (labels["scene"], labels["action"]), 1.0)
            np.add.at(statistics.ticks, (labels["scene"], labels["action"]), labels["weight"].astype(float))
            for name, size in HEADS.items():
                statistics.counts[name] += np.bincount(labels[name] + 1, minlength=size + 1)[1:]
            statistics.targeted.update(np.unique(labels["action"][labels["target_kind"] >= 0]).tolist())
            statistics.untargeted.update(np.unique(labels["action"][labels["target_kind"] < 0]).tolist())
            on_ally = (labels["target_slot"] >= 0) & (labels["target_slot"] < HEROES // 2)
            statistics.friendly.update(np.unique(labels["action"][on_ally]).tolist())
        statistics.heroes.discard(-1)
        return statistics

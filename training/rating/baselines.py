"""What a rating is compared with."""

import numpy as np
import pyarrow as pa
import torch

from kingmaker.pipelines.match.box_scores import numbers
from kingmaker.pipelines.match.model import Array
from kingmaker.training.rating.data import Labelled
from kingmaker.training.rating.features import days, features
from kingmaker.training.rating.formula import Formula
from kingmaker.training.rating.model import Rating


def baseline_ratings(model: Rating, data: Labelled, train: Labelled | None) -> dict[str, Array]:
    """With `train`, gradient-boosted trees are fitted on it as one more baseline."""
    baselines = {"published": Formula().rate(data.lines)}
    if model.spec.least_squares:
        baselines["least_squares"] = Formula(model.spec.least_squares).rate(data.lines)
    if train:
        baselines["lightgbm"] = _boosted(model, train, data)
    return baselines


def _boosted(model: Rating, train: Labelled, data: Labelled) -> Array:
    """LightGBM on all that the context model reads, with the date for the season."""
    import lightgbm

    def table(lines: pa.Table) -> Array:
        read = model.inputs(lines)
        terms = features(torch.from_numpy(read["box"]), torch.from_numpy(read["context"]))
        derived = [each.numpy() for term in terms for each in term]
        return np.column_stack([numbers(lines, ["hero"]), read["role"], days(lines), *derived])

    rows = lightgbm.Dataset(table(train.lines)[train.rated], train.ratings[train.rated], categorical_feature=[0, 1])
    settings = {"objective": "l2", "learning_rate": 0.05, "num_leaves": 31, "feature_fraction": 0.7, "verbose": -1}
    return np.asarray(lightgbm.train(settings, rows, 1000).predict(table(data.lines)))

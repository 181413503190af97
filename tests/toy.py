"""A model small enough to train anywhere, with a head that most batches have no label for."""

import numpy as np
import torch

from kingmaker.training.engine.loader import Piece, Stream
from kingmaker.training.engine.model import LossTerm, Model
from kingmaker.training.engine.plan import Plan, Schedule


class Toy(Model):
    def __init__(self, dropout=0.0):
        super().__init__(None)
        torch.manual_seed(0)
        self.common, self.rare = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
        self.dropout = torch.nn.Dropout(dropout)

    def losses(self, batch):
        x, terms = self.dropout(batch["x"]), {}
        for name, labelled in (("common", batch["x"][:, 0] > 0), ("rare", batch["x"][:, 1] > 2.2)):
            errors = (getattr(self, name)(x)[:, 0] - batch["y"]) ** 2
            terms[name] = LossTerm((errors * labelled).sum(), labelled.sum())
        return terms

    def penalty(self):
        return 0.01 * self.common.weight.square().sum()


def toy_stream(sizes, sign=1):
    """Pieces of these sizes, whose rows are numbered in `row`."""
    x = np.random.default_rng(0).normal(size=(sum(sizes), 3)).astype(np.float32)
    columns = {"x": x, "y": sign * x.sum(1), "row": np.arange(len(x))}
    ends = np.cumsum(sizes)
    parts = [
        {name: values[end - size : end] for name, values in columns.items()}
        for size, end in zip(sizes, ends, strict=True)
    ]
    return Stream([Piece(size, part.copy) for size, part in zip(sizes, parts, strict=True)])


def toy_plan(sizes=(400, 7, 95), dropout=0.0, **schedule):
    schedule = {"steps": 60, "batch_size": 20, "learning_rate": 0.05, "patience": 100} | schedule
    return Plan(Toy(dropout), toy_stream(sizes), toy_stream([1]), Schedule(**schedule))

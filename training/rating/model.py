"""The registered rating model, of any preset."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from kingmaker.pipelines.match.box_scores import INDICATORS, PUBLISHED
from kingmaker.pipelines.match.model import TEAM_SIZES, Array
from kingmaker.training.engine.loader import tensors
from kingmaker.training.engine.model import Batch, LossTerm, Model, Spec
from kingmaker.training.rating.bp import BackPropagation
from kingmaker.training.rating.context import ContextNetwork, thinned
from kingmaker.training.rating.features import inputs
from kingmaker.training.rating.formula import Explanation, Formula
from kingmaker.training.rating.shapley import shapley

CHUNK = 1024
HUBER = 0.3  # points; healing, control and tower damage are in no box score, and leave a long tail of errors


@dataclass(frozen=True, kw_only=True)
class RatingSpec(Spec):
    preset: str = "published"
    least_squares: tuple[float, ...] | None = None  # on the training rows: the `linear` model, and the others' baseline
    mean: float = 0.0  # of the training ratings
    limits: tuple[float, float] = (0.0, 16.0)  # a network's ratings stay within these
    heroes: tuple[int, ...] = ()
    season_starts: tuple[int, ...] = ()  # days since 1970 on which the second and later seasons begin
    width: int = 0


class Rating(Model):
    kind = "rating"
    spec_type = RatingSpec
    spec: RatingSpec
    usual: Tensor  # [1 + heroes, INDICATORS]: the average line of all heroes, then of each

    def __init__(self, spec: RatingSpec) -> None:
        super().__init__(spec)
        self.formula = Formula(spec.least_squares if spec.preset == "linear" and spec.least_squares else PUBLISHED)
        self.network: Any = None
        if spec.preset == "context":
            self.network = ContextNetwork(len(spec.heroes), len(spec.season_starts) + 1, spec.width)
        elif spec.preset == "bp":
            self.network = BackPropagation(spec.width)
        self.register_buffer("usual", torch.zeros(len(spec.heroes) + 1, len(INDICATORS), dtype=torch.float64))

    @classmethod
    def built_in(cls, name: str, game: str, mode: str) -> "Rating | None":
        return cls(RatingSpec(game=game, mode=mode)) if name == "published" else None

    @property
    def label(self) -> str:
        return self.spec.preset

    def inputs(self, lines: pa.Table) -> dict[str, Array]:
        return inputs(lines, self.spec.heroes, self.spec.season_starts, TEAM_SIZES[self.spec.mode])

    def rate(self, lines: pa.Table) -> Array:
        if self.network is None:
            return self.formula.rate(lines)
        sums = [self._terms(chunk, chunk["box"]).sum(1) for chunk in self._chunks(lines)]
        return np.clip(np.concatenate(sums), *self.spec.limits)

    def explain(self, lines: pa.Table) -> Explanation:
        """A network's indicators count from the hero's usual line, and `context` is how that line would do here."""
        if self.network is None:
            return self.formula.explain(lines)
        usual, groups = self.usual.numpy(), self.network.groups
        parts = [
            shapley(partial(self._terms, chunk), groups, chunk["box"], usual[chunk["hero"]], self.spec.limits)
            for chunk in self._chunks(lines)
        ]
        usual_ratings, added = (np.concatenate(each) for each in zip(*parts, strict=True))
        if self.spec.preset == "bp":
            return Explanation(float(usual_ratings[0]), added, np.zeros(len(lines)))
        return Explanation(self.spec.mean, added, usual_ratings - self.spec.mean)

    def points(self, lines: pa.Table, rated: Array) -> list[float]:
        """What one more of each indicator adds, all else equal, on average over the `rated` lines."""
        if self.network is None:
            return list(self.formula.weights[1:])
        rows = {name: values[rated] for name, values in self.inputs(lines).items()}
        now, *raised = (self._terms(rows, rows["box"] + step).sum(1).mean() for step in np.eye(8, 7, -1))
        return [float(each - now) for each in raised]

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        ratings, target = self.network(thinned(batch) if self.training else batch).sum(-1), batch["rating"].float()
        huber = functional.smooth_l1_loss(ratings, target, reduction="sum", beta=HUBER)
        rows = target.new_tensor(len(target))
        return {
            "huber": LossTerm(huber, rows),
            "squared_error": LossTerm((ratings.detach() - target).square().sum(), rows, 0.0),
        }

    def penalty(self) -> Tensor:
        return self.network.penalty()

    def parameter_groups(self) -> list[dict[str, Any]]:
        layers = [*self.network.weights, *self.network.biases]
        return [{"params": layers}, {"params": self.network.vectors(), "weight_decay": 0.0}]

    def _chunks(self, lines: pa.Table) -> Iterator[dict[str, Array]]:
        columns = self.inputs(lines)
        for start in range(0, len(lines), CHUNK):
            yield {name: values[start : start + CHUNK] for name, values in columns.items()}

    @torch.inference_mode()
    def _terms(self, chunk: dict[str, Array], box: Array) -> Array:
        return self.network(tensors(chunk | {"box": box})).double().numpy()


MODEL = Rating

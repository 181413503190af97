"""The back-propagation network for indicator weights: one sigmoid hidden layer over indicators scaled to [0, 1]."""

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.box_scores import INDICATORS
from kingmaker.training.engine.model import Batch

DEATHS = INDICATORS.index("deaths")
STEPS, BATCH, RATE, MOMENTUM = 3000, 256, 2.0, 0.9


class BackPropagation(nn.Module):
    groups = (tuple(range(len(INDICATORS))),)
    best: Tensor  # each indicator's largest value, but the fewest deaths
    top_rating: Tensor

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.register_buffer("best", torch.ones(len(INDICATORS)))
        self.register_buffer("top_rating", torch.ones(()))
        self.inner, self.outer = nn.Linear(len(INDICATORS), hidden), nn.Linear(hidden, 1)

    def scaled(self, box: Tensor) -> Tensor:
        """x / max where more is better, and (min + 1) / (x + 1) for deaths."""
        scaled = box.float() / self.best
        scaled[:, DEATHS] = (self.best[DEATHS] + 1) / (box[:, DEATHS] + 1)
        return scaled

    def forward(self, batch: Batch) -> Tensor:
        """[lines, 1]: a single term."""
        return self.top_rating * self._output(self.scaled(batch["box"]))

    def fit(self, box: Tensor, ratings: Tensor) -> None:
        """Gradient descent with momentum on the squared error of the scaled rating."""
        self.best = box.amax(0).clamp(min=1).float()
        self.best[DEATHS] = box[:, DEATHS].min()
        self.top_rating = ratings.max().float()
        scaled, target = self.scaled(box), ratings.float()[:, None] / self.top_rating
        speeds = [torch.zeros_like(each) for each in self.parameters()]
        for step, rows in enumerate(torch.randint(len(box), (STEPS, BATCH))):
            error = (self._output(scaled[rows]) - target[rows]).square().mean()
            gradients = torch.autograd.grad(error, list(self.parameters()))
            for weights, speed, gradient in zip(self.parameters(), speeds, gradients, strict=True):
                weights.data -= RATE * (1 - step / STEPS) * speed.mul_(MOMENTUM).add_(gradient)

    def indicator_weights(self) -> list[float]:
        """Garson's rule: each indicator's share of the absolute input-to-output connection products."""
        products = (self.inner.weight * self.outer.weight.T).detach().double().abs().sum(0)
        return (products / products.sum()).tolist()

    def _output(self, scaled: Tensor) -> Tensor:
        return self.outer(self.inner(scaled).sigmoid()).sigmoid()

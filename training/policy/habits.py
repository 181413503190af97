"""A second opinion on the action and the move direction, from the hero's own state and past alone.

With few samples, the whole network blurs exact timings, and learns each direction apart from the others. These two
small models do neither. They train beside it on the natural mix, and count as much as the validation matches say.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.samples.layout import DIRECTIONS, LAGS_MS
from pipelines.ticks import ACTIONS
from training.policy.arguments import compass, kernels
from training.policy.correction import FINE, INPUTS

# The power of a sample's weight in each head's loss. In full, it would leave the direction too few samples that count.
HABITS = {"action": 1.0, "move_direction": 0.5}
RAMPS = 16
WIDTH, PLACE_WIDTH = 96, 64
LAST_ACTION = [INPUTS.index(f"last_{action}") for action in ACTIONS]
# Where each pair of x and y starts.
BEARINGS = [
    INPUTS.index(name)
    for name in ("facing_x", "leg_x", "last_leg_x", "hit_dx", *(f"heading_x_{lag}" for lag in LAGS_MS[1:]))
]
PLACES = [INPUTS.index(name) for name in ("x", "haunt_x", "home_x")]
UNTURNED = [n for n, name in enumerate(INPUTS) if {"x", "y", "dx", "dy"}.isdisjoint(name.split("_"))]


class Habits(nn.Module):
    edges: Tensor
    compass: Tensor
    waves: Tensor

    def __init__(self) -> None:
        super().__init__()
        bearings, axes = len(BEARINGS) + len(PLACES) - 1, torch.tensor([[1.0, 0, 1, 1], [0, 1, 1, -1]])
        self.register_buffer("edges", torch.linspace(-2, 2, RAMPS + 1)[:, None].repeat(1, len(FINE)))
        self.register_buffer("compass", compass(), persistent=False)
        self.register_buffer("waves", torch.cat([axes * wave * math.pi for wave in (1, 2, 4)], 1), persistent=False)
        self.timing = nn.Linear(len(UNTURNED) + RAMPS * len(FINE), WIDTH)
        self.actions = nn.Linear(WIDTH, (1 + len(ACTIONS)) * len(ACTIONS))  # shared, then after each last action
        self.place = nn.Linear(len(INPUTS) + 2 * self.waves.shape[1], PLACE_WIDTH)
        self.routes = nn.Linear(PLACE_WIDTH, DIRECTIONS)
        self.turning = nn.Linear(len(UNTURNED) + 2 * bearings + PLACE_WIDTH, WIDTH)
        self.gains = nn.Linear(WIDTH, 4 * bearings)

    def fit_ramps(self, inputs: Tensor) -> None:
        """Each of the `FINE` inputs is cut at its quantiles, as a tree would cut it."""
        self.edges.copy_(inputs[:, FINE].quantile(torch.linspace(0, 1, RAMPS + 1), 0))

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Logits, from [batch, INPUTS]."""
        return {"action": self._action(inputs).float(), "move_direction": self._direction(inputs).float()}

    def _action(self, inputs: Tensor) -> Tensor:
        widths = (self.edges[1:] - self.edges[:-1]).clamp(min=2e-3)
        ramps = ((inputs[:, None, FINE] - self.edges[:-1]) / widths).clamp(0, 1) - 0.5
        hidden = self.timing(torch.cat([inputs[:, UNTURNED], ramps.flatten(1)], 1)).relu()
        tables = self.actions(hidden).unflatten(1, (-1, len(ACTIONS)))
        return tables[:, 0] + (tables[:, 1:] * inputs[:, LAST_ACTION, None]).sum(1)

    def _direction(self, inputs: Tensor) -> Tensor:
        """Most of it sees only the angles between bearings, so what it learns of one direction holds for all."""
        pairs = inputs.unfold(1, 2, 1)
        here = pairs[:, PLACES[0]]
        bearings = torch.cat([pairs[:, BEARINGS], pairs[:, PLACES[1:]] - here[:, None]], 1)
        bearings = bearings * (bearings.square().sum(2, keepdim=True) + 1e-4).rsqrt()
        x, y = bearings.unbind(2)
        turns = [x * x[:, :1] + y * y[:, :1], (y * x[:, :1] - x * y[:, :1]).abs()]
        angles = here @ self.waves
        place = self.place(torch.cat([inputs, angles.sin(), angles.cos()], 1)).relu()
        seen = [inputs[:, UNTURNED], *turns, functional.dropout(place, 0.3, self.training)]
        hidden = self.turning(torch.cat(seen, 1)).relu()
        gains = self.gains(functional.dropout(hidden, 0.3, self.training))
        return self.routes(place) + (gains[..., None] * kernels(bearings, self.compass)).sum(1)

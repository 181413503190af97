"""A second opinion on the action and the move direction, from the hero's own state and past, and what is near."""

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import BODY, DIRECTIONS, HEROES, LAGS_MS, NEARBY
from kingmaker.training.policy.frozen.arguments import unit_vectors
from kingmaker.training.policy.frozen.correction import FINE, INPUTS
from kingmaker.training.policy.frozen.network import Output, fourier_features
from kingmaker.training.policy.geometry import compass, kernels

RAMPS = 16
WIDTH, PLACE_WIDTH = 96, 64
_GAUGES = ("since_skill2", "since_skill4", "health", "gold", "enemies_hp", "income_short", "income_long", "hurt_5s")
CUT = [*FINE, *map(INPUTS.index, _GAUGES)]
FOES = [HEROES // 2, HEROES // 2 + 1, *(HEROES + NEARBY.index(sort) for sort in ("enemy_minion", "enemy_building"))]
OF_A_FOE = [BODY.index(name) for name in ("present", "distance", "map_distance", "closeness", "health")]
LAST_ACTION = [INPUTS.index(f"last_{action}") for action in ACTIONS]
# Where each pair of x and y starts.
BEARINGS = [
    INPUTS.index(name)
    for name in ("facing_x", "leg_x", "last_leg_x", "hit_dx", *(f"heading_x_{lag}" for lag in LAGS_MS[1:]))
]
PLACES = [INPUTS.index(name) for name in ("x", "haunt_x", "home_x")]
UNTURNED = [n for n, name in enumerate(INPUTS) if {"x", "y", "dx", "dy"}.isdisjoint(name.split("_"))]


class Habits(nn.Module):
    def __init__(self, heroes: int) -> None:
        super().__init__()
        cuts = len(CUT) + len(FOES)
        bearings = len(BEARINGS) + len(PLACES) - 1
        self.edges = nn.Buffer(torch.linspace(-2, 2, RAMPS + 1)[:, None].repeat(1, cuts))
        self.compass = nn.Buffer(compass(), persistent=False)
        self.frequencies = nn.Buffer(fourier_features((1, 2, 4)), persistent=False)
        self.timing = nn.Linear(len(UNTURNED) + len(FOES) * len(OF_A_FOE) + RAMPS * cuts, WIDTH)
        self.hero_embedding = nn.Embedding.from_pretrained(torch.zeros(heroes + 1, len(ACTIONS)), freeze=False)
        self.actions = nn.Linear(WIDTH, (1 + len(ACTIONS)) * len(ACTIONS))  # shared, then after each last action
        self.place = nn.Linear(len(INPUTS) + 2 * self.frequencies.shape[1], PLACE_WIDTH)
        self.routes = nn.Linear(PLACE_WIDTH, DIRECTIONS)
        self.turning = nn.Linear(len(UNTURNED) + 2 * bearings + PLACE_WIDTH, WIDTH)
        self.gains = nn.Linear(WIDTH, 4 * bearings)

    def forward(self, output: Output) -> dict[str, Tensor]:
        """Logits. Of the network's output it reads only the inputs."""
        return {"action": self._action(output).float(), "move_direction": self._direction(output.own).float()}

    def _action(self, output: Output) -> Tensor:
        inputs, foes = output.own, output.situation.bodies[:, FOES][..., OF_A_FOE].flatten(1)
        widths = (self.edges[1:] - self.edges[:-1]).clamp(min=2e-3)
        ramps = ((_cut(output)[:, None] - self.edges[:-1]) / widths).clamp(0, 1) - 0.5
        hidden = self.timing(torch.cat([inputs[:, UNTURNED], foes, ramps.flatten(1)], 1)).relu()
        tables = self.actions(hidden).unflatten(1, (-1, len(ACTIONS)))
        sequel = (tables[:, 1:] * inputs[:, LAST_ACTION, None]).sum(1)
        return tables[:, 0] + 0.4 * sequel + 8 * self.hero_embedding(output.hero)

    def _direction(self, inputs: Tensor) -> Tensor:
        """Most of it sees only the angles between bearings, so what it learns of one direction holds for all."""
        pairs = inputs.unfold(1, 2, 1)
        here = pairs[:, PLACES[0]]
        bearings = unit_vectors(torch.cat([pairs[:, BEARINGS], pairs[:, PLACES[1:]] - here[:, None]], 1))
        x, y = bearings.unbind(2)
        turns = [x * x[:, :1] + y * y[:, :1], (y * x[:, :1] - x * y[:, :1]).abs()]
        angles = here @ self.frequencies
        place = self.place(torch.cat([inputs, angles.sin(), angles.cos()], 1)).relu()
        seen = [inputs[:, UNTURNED], *turns, place]
        hidden = self.turning(torch.cat(seen, 1)).relu()
        gains = self.gains(hidden)
        return self.routes(place) + (gains[..., None] * kernels(bearings, self.compass)).sum(1)


def _cut(output: Output) -> Tensor:
    return torch.cat([output.own[:, CUT], output.situation.bodies[:, FOES, BODY.index("closeness")]], 1)

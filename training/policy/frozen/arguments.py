"""The level-2 heads: for each action a target, a direction and a position."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, DIRECTIONS, OWN_FEATURES
from kingmaker.training.policy.geometry import compass, kernels
from kingmaker.training.policy.heads import IMPOSSIBLE, OFFSET, PRESENT, TOWARDS, Arguments

# The actions from `move` to `heal` each have a head.
FIRST, LAST = ACTIONS.index("move"), ACTIONS.index("heal")
_BEARINGS = (
    "facing_x",
    "leg_x",
    "last_leg_x",
    "hit_dx",
    *(f"heading_x_{lag}" for lag in (250, 500, 1000, 2500, 10_000)),
)
BEARINGS = [OWN_FEATURES.index(name) + axis for name in _BEARINGS for axis in range(2)]


class Situation(NamedTuple):
    """What the heads read."""

    hidden: Tensor  # [batch, trunk]
    keys: Tensor  # [batch, bodies, key]: the heroes, then the nearby units
    bodies: Tensor  # [batch, bodies, BODY]
    own: Tensor  # [batch, OWN_FEATURES]


def unit_vectors(steps: Tensor) -> Tensor:
    """[..., 2]; a step of no length stays zero."""
    return steps * (steps.square().sum(-1, keepdim=True) + 1e-4).rsqrt()


class ArgumentHeads(nn.Module):
    """A head points at a unit, and scores directions and positions relative to that unit and to the hero's path."""

    def __init__(self, trunk: int, key: int) -> None:
        super().__init__()
        self.parts = (len(layout.TARGET_KINDS), key, DIRECTIONS, (len(BEARINGS) // 2 + 1) * 4, 2, 1)
        self.heads = nn.Linear(trunk, (LAST - FIRST + 1) * sum(self.parts))
        self.compass = nn.Buffer(compass(), persistent=False)
        # In the units of a body's offset: the view's edge is at 2.
        self.grid = nn.Buffer((torch.arange(AIM_CELLS) + 0.5) * (4 / AIM_CELLS) - 2, persistent=False)

    def forward(self, situation: Situation, actions: Tensor) -> Arguments:
        """`actions` is long [batch, n]."""
        hidden, keys, bodies, own = situation
        every = self.heads(hidden).float().unflatten(1, (LAST - FIRST + 1, -1))  # [batch, heads, parts]
        head = (actions.clamp(FIRST, LAST) - FIRST)[..., None].expand(-1, -1, every.shape[2])
        kind, query, free, gains, shift, inverse_temperature = every.gather(1, head).split(self.parts, 2)
        scores = (query[:, :, None] * keys[:, None]).sum(3)  # [batch, n, bodies]
        scores = scores.masked_fill(bodies[:, None, :, PRESENT] == 0, IMPOSSIBLE)
        attended = (scores.softmax(2)[..., None] * bodies[:, None, :, OFFSET : TOWARDS + 2]).sum(2)  # [batch, n, 4]
        bearings = own[:, None, BEARINGS].expand(-1, actions.shape[1], -1)
        bearings = unit_vectors(torch.cat([bearings, attended[..., 2:]], 2).unflatten(2, (-1, 2)))
        direction = free + (gains[..., None] * kernels(bearings, self.compass)).sum(2)  # [batch, n, DIRECTIONS]
        centre = attended[..., :2] + 0.1 * shift
        aim_axes = -(self.grid - centre[..., None]).abs() * (inverse_temperature + 1).clamp(max=4).exp()[..., None]
        return Arguments(kind, scores[..., : len(layout.CANDIDATE_KINDS)], direction, aim_axes)

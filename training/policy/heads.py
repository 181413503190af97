"""What every network gives, and the level-2 heads: for each action a target, a direction and a position."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK, MOVE
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, BODY, CANDIDATE_KINDS, DIRECTIONS, TARGET_KINDS
from kingmaker.training.policy.geometry import compass, kernels, product, unit_vectors

IMPOSSIBLE = -1e4  # a logit; finite, so that a row with nothing possible gives no NaN
LAST = ACTIONS.index("heal")  # the actions from `move` to this one each have a head
PRESENT, OFFSET, TOWARDS = (BODY.index(name) for name in ("present", "dx", "towards_x"))


class NetworkOutput(NamedTuple):
    action: Tensor  # logits [batch, ACTIONS]
    intents: dict[str, Tensor]  # logits [batch, cells²]; empty without intents
    situation: Any  # what the network's `arguments` reads
    classes: Tensor | None = None  # logits [batch, SCENES, ACTIONS], of which `action` is the margin


class Arguments(NamedTuple):
    """Logits, each [batch, actions asked for, classes]."""

    target_kind: Tensor
    target_slot: Tensor  # to be compared among the candidates of one kind
    direction: Tensor
    aim_axes: Tensor  # [batch, actions, 2, AIM_CELLS]: the position's column and row, which are independent


class Situation(NamedTuple):
    hidden: Tensor  # [batch, width]
    steering: Tensor  # [batch, width]: what a move reads instead
    keys: Tensor  # [batch, bodies, key]
    bodies: Tensor  # [batch, bodies, BODY]
    bearings: Tensor  # [batch, bearings, 2]
    routes: Tensor  # logits [batch, DIRECTIONS] of a move, by the hero's place


class PerAction(nn.Linear):
    """A dense head for each action. All are computed, so all are in the graph whatever the batch holds."""

    def __init__(self, inputs: int, parts: Sequence[int], first: int = MOVE) -> None:
        super().__init__(inputs, (LAST - first + 1) * sum(parts))
        self.parts, self.first = list(parts), first

    def of(self, hidden: Tensor, actions: Tensor) -> Tensor:
        """The parts end to end, [batch, n, their sum], for `actions` [batch, n]."""
        head = (actions.clamp(self.first, LAST) - self.first)[..., None].expand(-1, -1, sum(self.parts))
        return self(hidden).unflatten(1, (-1, sum(self.parts))).gather(1, head).float()


class ArgumentHeads(nn.Module):
    """A head points at a unit, and scores directions and positions relative to that unit and to the hero's path."""

    def __init__(self, width: int, key: int, bearings: int) -> None:
        super().__init__()
        self.heads = PerAction(width, (len(TARGET_KINDS), key, DIRECTIONS, 4 * bearings, 4, 2, 1), ATTACK)
        self.move = nn.Linear(width, sum(self.heads.parts))
        for layer in (self.heads, self.move):
            layer.weight.data *= 0.3
        self.compass = nn.Buffer(compass(), persistent=False)
        # In the units of a body's offset: the view's edge is at 2.
        self.grid = nn.Buffer((torch.arange(AIM_CELLS) + 0.5) * (4 / AIM_CELLS) - 2, persistent=False)

    def forward(self, situation: Situation, actions: Tensor) -> Arguments:
        hidden, steering, keys, bodies, bearings, routes = situation
        moving = (actions == MOVE)[..., None]
        parts = self.move(steering)[:, None].float().where(moving, self.heads.of(hidden, actions))
        kind, query, free, path_gains, unit_gains, shift, inverse_temperature = parts.split(self.heads.parts, 2)
        scores = product(query, keys.transpose(1, 2))  # [batch, n, bodies]
        scores = scores.masked_fill(bodies[:, None, :, PRESENT] == 0, IMPOSSIBLE)
        pointed = product(scores.softmax(2), bodies[..., OFFSET : TOWARDS + 2])  # [batch, n, 4]: offset and bearing
        towards = unit_vectors(pointed[..., 2:] + shift * moving)  # a move may head for a place where no unit is
        by_unit = (unit_gains[..., None] * kernels(towards[:, :, None], self.compass)).sum(2)
        by_path = product(path_gains, kernels(bearings, self.compass))  # each [batch, n, DIRECTIONS]
        direction = free + routes[:, None] * moving + by_path + by_unit
        centre = pointed[..., :2] + 0.1 * shift
        aim_axes = -(self.grid - centre[..., None]).abs() * (inverse_temperature + 1).clamp(max=4).exp()[..., None]
        return Arguments(kind, scores[..., : len(CANDIDATE_KINDS)], direction, aim_axes)

"""Observations as floats, without what an ablation hides."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import BODY, HERO_FEATURES, HEROES, SCALE
from kingmaker.training.engine.model import Batch
from kingmaker.training.policy.planes import Points, points
from kingmaker.training.policy.spec import PolicySpec

MOTION = [HERO_FEATURES.index(name) for name in ("speed_x", "speed_y", "drift_x", "drift_y")]
LASTING = layout.PLACE_MARKS.index("hit_haunt")  # the marks before it are not of the recent past


class Seen(NamedTuple):
    ids: Tensor  # [batch, HEROES]: each hero's row in an embedding; row 0 is for an unknown one
    heroes: Tensor  # [batch, HEROES, HERO_FEATURES]
    bodies: Tensor  # [batch, HEROES + NEARBY, BODY]: the heroes, then the nearby units
    own: Tensor  # [batch, OWN_FEATURES]
    units: Tensor  # [batch, rows, 4], still in fixed point
    planes: tuple[Points, Points] | tuple[Tensor, Tensor]  # of the map and of the local view


class Inputs(nn.Module):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.spec = spec
        heroes = torch.full((HEROES, len(HERO_FEATURES)), float(spec.vector))
        heroes[:, 0] = 1  # which candidates exist is needed to point at one
        motion = torch.zeros_like(heroes)
        motion[0, MOTION] = 1
        marks = layout.PLACE_MARKS
        if spec.preset == "paper":
            marks = tuple(name for name in marks if name == "self" or (spec.alone and name.startswith("path")))
        # The gauges, and the values of the marks, are clocks and timers, which belong to the vector features.
        shown_marks = [[name in marks] * 3 + [name == "self"] for name in layout.PLACE_MARKS]
        self.vocabulary = nn.Buffer(torch.tensor([*spec.heroes, 2**62]), persistent=False)
        self.terrain = nn.Buffer(torch.tensor(spec.terrain, dtype=torch.int16).view(1, -1, 4), persistent=False)
        self.shown_heroes = nn.Buffer(heroes / SCALE, persistent=False)
        self.motion = nn.Buffer(motion, persistent=False)
        self.shown_marks = nn.Buffer(torch.tensor(shown_marks, dtype=torch.int16), persistent=False)

    def forward(self, batch: Batch) -> Seen:
        """`batch` holds the fields of `Observations`, and may hold drawn `global_planes` and `local_planes`."""
        own, units = batch["own"] * (self.spec.vector / SCALE), batch["units"]
        forgets = torch.full_like(own[:, :1], not self.spec.own_past, dtype=torch.bool)  # [batch, 1]
        if self.training and self.spec.past_dropout:
            forgets |= torch.rand_like(own[:, :1]) < self.spec.past_dropout
        own = torch.cat([own[:, : len(layout.STATE)], own[:, len(layout.STATE) :] * ~forgets], 1)
        heroes = batch["heroes"] * self.shown_heroes * (1 - self.motion * forgets[..., None])
        bodies = torch.cat([heroes[..., : len(BODY)], batch["nearby"] * self.shown_heroes[1, : len(BODY)]], 1)
        # Two gauges' rows stay, blank, since `torch.export` takes a size that varies to be at least two.
        marks, others = units[:, : len(layout.PLACE_MARKS)] * self.shown_marks, units[:, len(layout.MARKS) - 2 :]
        others = others * (others[..., :1] > len(layout.MARKS))
        terrain = [self.terrain.expand(units.shape[0], -1, -1)] if self.spec.terrain else []
        units = torch.cat([marks[:, :LASTING], marks[:, LASTING:] * ~forgets[..., None], others, *terrain], 1)
        planes = (batch["global_planes"], batch["local_planes"]) if "global_planes" in batch else points(units)
        return Seen(self._ids(batch["line_up"]), heroes, bodies, own, units, planes)

    def _ids(self, line_up: Tensor) -> Tensor:
        place = (line_up[..., None] > self.vocabulary).sum(2)
        known = self.vocabulary[place] == line_up
        if self.training and self.spec.hero_dropout:
            known &= torch.rand(known.shape, device=known.device) >= self.spec.hero_dropout
        return (place + 1) * known * self.spec.vector

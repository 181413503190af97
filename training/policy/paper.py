"""JueWu-SL's network: eleven vector groups and two images, two intents, a trunk, and two levels of action."""

import itertools

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, BODY, HERO_FEATURES, HEROES, NEARBY, OWN_FEATURES
from kingmaker.training.engine.model import Batch
from kingmaker.training.policy.features import INTENTS
from kingmaker.training.policy.heads import IMPOSSIBLE, Arguments, NetworkOutput, PerAction
from kingmaker.training.policy.inputs import Inputs
from kingmaker.training.policy.planes import PIXELS, ImageEncoder
from kingmaker.training.policy.spec import PolicySpec

CONVOLUTIONS = ((32, 5, 1), (64, 4, 2), (64, 4, 2))
GROUP, IMAGE, TRUNK = 128, 512, 1024
CANDIDATES = len(layout.CANDIDATE_KINDS)


def dense(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(each for pair in itertools.pairwise(widths) for each in (nn.Linear(*pair), nn.ReLU())))


class PaperNetwork(nn.Module):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.inputs, self.dropout = Inputs(spec), nn.Dropout(spec.dropout)
        self.hero_embedding = nn.Embedding(len(spec.heroes) + 1, 16)
        self.hero_groups = nn.ModuleList(dense(len(HERO_FEATURES) + 16, GROUP, GROUP) for _ in range(HEROES))
        self.own_group = dense(len(OWN_FEATURES) + len(NEARBY) * len(BODY), IMAGE, IMAGE)
        self.images = nn.ModuleList(ImageEncoder(pixels, CONVOLUTIONS, IMAGE) for pixels in PIXELS)
        cells = {name: side**2 for name, side in INTENTS.items() if spec.intents}
        self.intents = nn.ModuleDict({name: nn.Linear(2 * IMAGE, count) for name, count in cells.items()})
        self.trunk = dense(HEROES * GROUP + 3 * IMAGE + sum(cells.values()), TRUNK, TRUNK)
        self.action = nn.Linear(TRUNK, len(ACTIONS))
        self.heads = PerAction(TRUNK, (len(layout.TARGET_KINDS), CANDIDATES, layout.DIRECTIONS, 2 * AIM_CELLS))

    def forward(self, batch: Batch) -> NetworkOutput:
        seen = self.inputs(batch)
        heroes = torch.cat([seen.heroes, self.hero_embedding(seen.ids)], 2)
        groups = [group(heroes[:, slot]) for slot, group in enumerate(self.hero_groups)]  # each [batch, GROUP]
        own = self.own_group(torch.cat([seen.own, seen.bodies[:, HEROES:].flatten(1)], 1))
        images = torch.cat([encoder(planes) for encoder, planes in zip(self.images, seen.planes, strict=True)], 1)
        intents = {name: head(images).float() for name, head in self.intents.items()}  # each [batch, cells²]
        encodings = torch.cat([*groups, own, images, *(logits.softmax(1) for logits in intents.values())], 1)
        hidden = self.trunk(self.dropout(encodings))  # [batch, TRUNK]
        return NetworkOutput(self.action(hidden).float(), intents, (hidden, seen.bodies[:, None, :CANDIDATES, 0] == 0))

    def arguments(self, situation: tuple[Tensor, Tensor], actions: Tensor) -> Arguments:
        hidden, absent = situation
        kind, slot, direction, aim = self.heads.of(hidden, actions).split(self.heads.parts, 2)
        return Arguments(kind, slot.masked_fill(absent, IMPOSSIBLE), direction, aim.unflatten(2, (2, AIM_CELLS)))

"""Eleven vector groups and two images, two intents, a trunk, and two levels of action."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import BODY, HERO_FEATURES, HEROES, OWN_FEATURES, SCALE
from kingmaker.training.engine.model import Batch
from kingmaker.training.policy.features import INTENTS
from kingmaker.training.policy.frozen.arguments import ArgumentHeads, Situation
from kingmaker.training.policy.frozen.intents import IntentHead, Marks, UnitScores
from kingmaker.training.policy.frozen.planes import encoded
from kingmaker.training.policy.frozen.spec import FrozenSpec
from kingmaker.training.policy.planes import PIXELS, PLANES, ImageEncoder

X = HERO_FEATURES.index("x")
FREQUENCIES = (1, 2, 4, 8)  # of the hero's place
FACING = OWN_FEATURES.index("facing_x")
TURNS = [
    OWN_FEATURES.index(name) for name in ("last_leg_x", "hit_dx", *(f"heading_x_{lag}" for lag in layout.LAGS_MS[1:]))
]
LASTING_MARKS = ("self", "haunt", "home", "clock", "level", "red")
MOTION = ("speed_x", "speed_y", "drift_x", "drift_y")


class Output(NamedTuple):
    intents: dict[str, Tensor]  # logits [batch, cells²]; empty without intents
    action: Tensor  # logits [batch, ACTIONS]
    situation: Situation
    own: Tensor  # [batch, OWN_FEATURES + HERO_FEATURES]: the own group and the hero's row
    hero: Tensor  # [batch]: its row in the embeddings
    marks: Marks  # over the map


class Network(nn.Module):
    def __init__(self, spec: FrozenSpec) -> None:
        super().__init__()
        self.spec, sizes = spec, spec.sizes
        self._register_constants()
        self.hero_embedding = nn.Embedding(len(spec.heroes) + 1, sizes.hero_group)
        self.own_embedding = nn.Embedding(len(spec.heroes) + 1, sizes.own_group + 2 * sizes.image)
        self.hero_groups = nn.Parameter(torch.randn(HEROES, len(HERO_FEATURES), sizes.hero_group) * 0.1)
        own_inputs = (
            len(OWN_FEATURES)
            + len(HERO_FEATURES)
            + len(layout.NEARBY) * len(BODY)
            + 8 * len(FREQUENCIES)
            + 2 * len(TURNS)
        )
        self.own_group = nn.Linear(own_inputs, sizes.own_group)
        self.hero_keys = nn.Linear(len(HERO_FEATURES), sizes.key)
        self.nearby_keys = nn.Linear(len(BODY), sizes.key)
        self.slot_keys = nn.Parameter(torch.randn(HEROES + len(layout.NEARBY), sizes.key) * 0.1)
        images = [ImageEncoder(side, sizes.convolutions, sizes.image) for side in PIXELS]
        self.images: Any = nn.ModuleList(images)
        self.intent_heads, self.intent_units, self.intent_codes = nn.ModuleDict(), nn.ModuleDict(), nn.ModuleDict()
        for (name, cells), image in zip(INTENTS.items(), images, strict=True) if spec.intents else ():
            side, channels = image.first.side, sizes.convolutions[0][0]
            self.intent_heads[name] = IntentHead(cells, 2 * sizes.image, sizes.intent_rank)
            self.intent_units[name] = UnitScores(cells, 2 * sizes.image, side, channels)
            self.intent_codes[name] = nn.Linear(cells**2, sizes.intent_code)
        inputs = HEROES * sizes.hero_group + sizes.own_group + 2 * sizes.image + sizes.key
        self.trunk = nn.Linear(inputs + len(self.intent_codes) * sizes.intent_code, sizes.trunk)
        self.blocks = nn.ModuleList(nn.Linear(sizes.trunk, sizes.trunk) for _ in range(sizes.blocks))
        self.action = nn.Linear(sizes.trunk, len(ACTIONS))
        self.arguments = ArgumentHeads(sizes.trunk, sizes.key)

    def _register_constants(self) -> None:
        spec = self.spec
        heroes = torch.full((HEROES, len(HERO_FEATURES)), spec.vector / SCALE)
        heroes[0, [HERO_FEATURES.index(name) for name in MOTION]] *= spec.own_past
        heroes[:, 0] = 1 / SCALE  # which candidates exist is needed to point at one
        self.vocabulary = nn.Buffer(torch.tensor([*spec.heroes, 2**62]), persistent=False)
        self.terrain = nn.Buffer(torch.tensor(spec.terrain, dtype=torch.int16).view(1, -1, 4), persistent=False)
        self.shown_heroes = nn.Buffer(heroes, persistent=False)
        self.shown_own = nn.Buffer(
            torch.tensor([spec.vector and (spec.own_past or n in layout.STATE) for n in OWN_FEATURES]) / SCALE,
            persistent=False,
        )
        self.shown_planes = nn.Buffer(
            torch.tensor([spec.own_past or n in LASTING_MARKS or n not in layout.MARKS for n in PLANES]),
            persistent=False,
        )
        self.frequencies = nn.Buffer(fourier_features(FREQUENCIES), persistent=False)

    def units(self, batch: Batch) -> Tensor:
        """The unit lists as the planes show them."""
        units = batch["units"]
        if self.spec.terrain:
            units = torch.cat([units, self.terrain.expand(units.shape[0], -1, -1)], 1)
        return units if self.spec.own_past else units * self.shown_planes[units[..., :1].long()]

    def forward(self, batch: Batch) -> Output:
        """`batch` holds the fields of `Observations`."""
        sizes, units = self.spec.sizes, self.units(batch)  # [batch, rows, 4]
        heroes = self._known(batch["line_up"])  # [batch, HEROES]
        for_group, for_images = self.own_embedding(heroes[:, 0]).split([sizes.own_group, 2 * sizes.image], 1)
        global_map, global_code = encoded(self.images[0], units, local=False)  # [batch, side, side, channels]
        local_map, local_code = encoded(self.images[1], units, local=True)  # and [batch, image]
        code = (torch.cat([global_code, local_code], 1) + for_images).relu()
        places, present = units[:, : len(layout.PLACE_MARKS), 1:3] / SCALE, units[:, : len(layout.PLACE_MARKS), 0] > 0
        marks = {"global_intent": Marks(places, present)}
        marks["local_intent"] = Marks((places - places[:, :1]) / layout.VIEW, present)
        maps, intents = {"global_intent": global_map, "local_intent": local_map}, {}
        for name, head in self.intent_heads.items():  # [batch, cells²]
            intents[name] = (head(code, marks[name]) + self.intent_units[name](code, maps[name])).float()
        vector, keys, bodies, own = self._vector(batch, heroes, for_group)
        intent_codes = [self.intent_codes[name](logits.softmax(1)) for name, logits in intents.items()]
        hidden = self.trunk(torch.cat([vector, code, *intent_codes], 1)).relu()  # [batch, trunk]
        for block in self.blocks:
            hidden = hidden + block(hidden).relu()
        itself = torch.cat([own, batch["heroes"][:, 0] * self.shown_heroes[0]], 1)
        situation = Situation(hidden, keys, bodies, own)
        return Output(intents, self.action(hidden).float(), situation, itself, heroes[:, 0], marks["global_intent"])

    def _vector(self, batch: Batch, ids: Tensor, own_embedding: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        heroes, own = batch["heroes"] * self.shown_heroes, batch["own"] * self.shown_own
        nearby = batch["nearby"] * self.shown_heroes[1, : len(BODY)]
        angles = heroes[:, 0, X : X + 2] @ self.frequencies
        own_inputs = torch.cat([own, heroes[:, 0], nearby.flatten(1), angles.sin(), angles.cos(), *_turns(own)], 1)
        groups = torch.baddbmm(self.hero_embedding(ids.T), heroes.transpose(0, 1), self.hero_groups).transpose(0, 1)
        keys = (torch.cat([self.hero_keys(heroes), self.nearby_keys(nearby)], 1) + self.slot_keys).relu()
        bodies = torch.cat([heroes[..., : len(BODY)], nearby], 1)
        enemies = (keys[:, HEROES // 2 : HEROES] * heroes[:, HEROES // 2 :, :1]).sum(1)
        vector = torch.cat([groups.flatten(1), self.own_group(own_inputs) + own_embedding, enemies], 1).relu()
        return vector * float(self.spec.vector), keys, bodies, own

    def _known(self, line_up: Tensor) -> Tensor:
        """Each hero's row in the embeddings; row 0 is for an unknown one."""
        place = (line_up[..., None] > self.vocabulary).sum(2)
        return (place + 1) * (self.vocabulary[place] == line_up)


def fourier_features(frequencies: tuple[int, ...]) -> Tensor:
    """Turns a place into the phase of each wave along both axes and both diagonals, [2, 4 × waves]."""
    axes = torch.tensor([[1.0, 0, 1, 1], [0, 1, 1, -1]])
    return torch.cat([axes * frequency * math.pi for frequency in frequencies], 1)


def _turns(own: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine and sine from each earlier heading to the present one, which a dense layer is slow to find."""
    x, y, earlier_x, earlier_y = own[:, FACING, None], own[:, FACING + 1, None], own[:, TURNS], own[:, 1:][:, TURNS]
    return x * earlier_x + y * earlier_y, y * earlier_x - x * earlier_y

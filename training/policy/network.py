"""The default network. Shared encoders feed three branches: where to go, what to do, and which way to step."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import HERO_FEATURES, LAGS_MS, OWN_FEATURES, PLACE_MARKS, SCENES
from kingmaker.training.engine.model import Batch
from kingmaker.training.policy.encoders import BODIES, NEAREST, NumericEmbedding, RecentTicks, UnitAttention
from kingmaker.training.policy.features import INTENTS
from kingmaker.training.policy.geometry import product, turns, unit_vectors, wave_vectors
from kingmaker.training.policy.heads import ArgumentHeads, NetworkOutput, Situation
from kingmaker.training.policy.inputs import Inputs, Seen
from kingmaker.training.policy.intents import IntentHead
from kingmaker.training.policy.planes import PIXELS, ImageEncoder
from kingmaker.training.policy.spec import PolicySpec

CONVOLUTIONS = ((16, 4, 4), (16, 2, 2))
WIDTH, IMAGE, KEY, RECENT, PLACE, UNITS, GOAL, PIECES, OCTAVES = 160, 32, 16, 48, 64, 96, 96, 1024, 4
STATE = (*OWN_FEATURES, *HERO_FEATURES)
# Those of them that stay the same when the map is turned, and every direction that they hold: the heading is first.
UNTURNED = [at for at, name in enumerate(STATE) if {"x", "y", "dx", "dy"}.isdisjoint(name.split("_"))]
BEARINGS = ("facing_x", "leg_x", "last_leg_x", "hit_dx", *(f"heading_x_{lag}" for lag in LAGS_MS[1:]))


class Network(nn.Module):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.spec, self.inputs = spec, Inputs(spec)
        self.unturned = nn.Buffer(torch.tensor(UNTURNED), persistent=False)
        self.bearings = nn.Buffer(
            torch.tensor([STATE.index(name) + axis for name in BEARINGS for axis in range(2)]), persistent=False
        )
        self.nearest = nn.Buffer(torch.tensor(NEAREST), persistent=False)
        self.waves = nn.Buffer(wave_vectors(OCTAVES), persistent=False)
        placed, bearings = len(STATE) + 2 * self.waves.shape[1], len(BEARINGS) + 2
        embeddings = torch.zeros(len(spec.heroes) + 1, 2 * WIDTH + GOAL + PLACE)
        self.own_embedding = nn.Embedding.from_pretrained(embeddings, freeze=False)
        self.images = nn.ModuleList(ImageEncoder(pixels, CONVOLUTIONS, IMAGE) for pixels in PIXELS)
        self.numbers, self.recent = NumericEmbedding(PIECES, WIDTH), RecentTicks(RECENT)
        self.place, self.routes = nn.Linear(placed, PLACE), nn.Linear(PLACE, layout.DIRECTIONS)
        self.attention = UnitAttention(len(spec.heroes), KEY, len(UNTURNED))
        self.units = nn.Linear((BODIES + 4) * KEY, UNITS)
        context = 2 * IMAGE + UNITS
        goal = placed + len(PLACE_MARKS) + context
        self.intent_layers = nn.ModuleDict({name: nn.Linear(goal, GOAL) for name in INTENTS if spec.intents})
        self.intents = nn.ModuleDict({name: IntentHead(cells, GOAL) for name, cells in INTENTS.items() if spec.intents})
        self.intent_codes = nn.ModuleDict({name: nn.Linear(INTENTS[name] ** 2, KEY) for name in self.intents})
        shared = len(UNTURNED) + 2 * bearings + RECENT + PLACE + context + len(self.intents) * KEY
        self.branches = nn.Linear(shared, 2 * WIDTH)
        self.trunk, self.steering = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.classes = nn.Linear(WIDTH, (len(SCENES) + 1) * len(ACTIONS))
        self.arguments = ArgumentHeads(WIDTH, KEY, bearings)

    def numbers_of(self, seen: Seen) -> Tensor:
        """What gets a numeric embedding: the hero's own state, then the nearest unit of each sort."""
        return torch.cat([seen.own, seen.heroes[:, 0], seen.bodies.index_select(1, self.nearest).flatten(1)], 1)

    def forward(self, batch: Batch) -> NetworkOutput:
        seen = self.inputs(batch)
        numbers = self.numbers_of(seen)
        state = numbers[:, : len(STATE)]
        unturned = state.index_select(1, self.unturned)
        marks = seen.units[:, : len(PLACE_MARKS), 1:3] / layout.SCALE  # [batch, marks, 2]; the hero's own is first
        present = seen.units[:, : len(PLACE_MARKS), 0] > 0
        offsets = (marks - marks[:, :1]) * present[..., None]
        steps = torch.cat([state.index_select(1, self.bearings).unflatten(1, (-1, 2)), offsets[:, 1:3]], 1)
        bearings = unit_vectors(steps) * self.spec.vector  # [batch, bearings, 2]
        heading, phases = bearings[:, 0], product(marks[:, 0] * self.spec.vector, self.waves)
        placed = torch.cat([state, phases.sin(), phases.cos()], 1)
        for_branches, for_goal, for_place = self.own_embedding(seen.ids[:, 0]).split([2 * WIDTH, GOAL, PLACE], 1)

        place = (self.place(placed) + for_place).relu()  # [batch, PLACE]
        keys = self.attention.keys(seen, heading)  # [batch, BODIES, KEY]
        units = self.units(torch.cat([keys.flatten(1), self.attention(unturned, keys, seen.bodies)], 1)).relu()
        images = [encoder(planes) for encoder, planes in zip(self.images, seen.planes, strict=True)]
        context = self._dropped(torch.cat([*images, units], 1), twice=True)

        distances = (5 * offsets.square().sum(2).sqrt()).tanh() * self.spec.vector
        goal, intents = torch.cat([placed, distances, context], 1), {}
        for (name, head), places in zip(self.intents.items(), (marks, offsets / layout.VIEW), strict=False):
            code = self._dropped((self.intent_layers[name](goal) + for_goal).relu(), twice=name == "global_intent")
            intents[name] = head(code, places, present, heading)  # [batch, cells²]
        intent_codes = [code(4 * intents[name].detach().softmax(1)) for name, code in self.intent_codes.items()]

        turned = [turns(bearings, heading).flatten(1), self.recent(seen.own, heading)]
        shared = torch.cat([unturned, *turned, self._dropped(place), context, *intent_codes], 1)
        hidden, steering = (self.branches(shared) + for_branches).split(WIDTH, 1)
        hidden = self._deepened((hidden + self.numbers(numbers)).relu(), self.trunk)  # [batch, WIDTH]
        steering = self._deepened(steering.relu(), self.steering)
        tables = self.classes(hidden).float().unflatten(1, (-1, len(ACTIONS)))
        classes = tables[:, :1] + tables[:, 1:]  # [batch, SCENES, ACTIONS]
        situation = Situation(hidden, steering, keys, seen.bodies, bearings, self.routes(place))
        return NetworkOutput(classes.logsumexp(1), intents, situation, classes)

    def _deepened(self, hidden: Tensor, layer: nn.Linear) -> Tensor:
        return self._dropped(hidden + layer(self._dropped(hidden)).relu())

    def _dropped(self, values: Tensor, twice: bool = False) -> Tensor:
        return functional.dropout(values, 1 - (1 - self.spec.dropout) ** (1 + twice), self.training)

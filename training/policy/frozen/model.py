"""The network, with the two side models that adjust the probabilities that it reports."""

from typing import Any

import torch
from torch import Tensor, nn

from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.games.game import Game
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.frozen.correction import Correction
from kingmaker.training.policy.frozen.habits import Habits
from kingmaker.training.policy.frozen.network import Network
from kingmaker.training.policy.frozen.spec import FrozenSpec
from kingmaker.training.policy.model import Policy


class FrozenPolicy(Policy):
    spec_type = FrozenSpec
    stored_names = {"inverse_temperature": "sharpness", "blend_weight": "trust"}
    frozen_format = 2

    def __init__(self, spec: FrozenSpec) -> None:
        super().__init__(spec, Network(spec))
        self.correction = Correction(spec)
        self.habits = Habits(len(spec.heroes)) if spec.habits else None
        self.blend_weight = nn.Buffer(torch.zeros(len(HEADS)), persistent=spec.habits)

    @property
    def game(self) -> Game:
        return game_named(self.spec.game)

    def scaled(self, head: str, logits: Tensor) -> Tensor:
        """It plays by the network's own logits."""
        return logits

    def log_probabilities(self, logits: dict[str, Tensor], output: Any) -> dict[str, Tensor]:
        logits = logits | self.correction(logits, output)
        for name, habit in (self.habits(output) if self.habits else {}).items():
            logits[name] = logits[name].lerp(habit, self.blend_weight[list(HEADS).index(name)])
        return {name: (Policy.scaled(self, name, logits[name])).log_softmax(-1) for name in HEADS if name in logits}


MODEL = FrozenPolicy

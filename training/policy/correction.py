"""From logits learnt on the rebalanced training mix to those of natural play.

It is fitted with the samples' weights, from the inputs alone. No gradient reaches the network, which trains unweighted.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.samples.layout import GLOBAL_CELLS, HERO_FEATURES, LOCAL_CELLS, OWN_FEATURES, TARGET_KINDS
from pipelines.ticks import ACTIONS
from training.policy.intents import IntentHead
from training.policy.network import Output, PolicySpec

SHIFTED = {"action": len(ACTIONS), "target_kind": len(TARGET_KINDS), "local_intent": LOCAL_CELLS**2}
# The heads whose labels bear on a tick's chance of being kept, through its action and scene.
CORRECTED = (*SHIFTED, "global_intent")
# The network learns its goals mostly from fights, while most natural ticks are walks, so its logits count for less.
GOAL_TRUST = 0.4


class Correction(nn.Module):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.dropout = spec.dropout
        inputs = spec.sizes.trunk + len(OWN_FEATURES)
        self.shifts = nn.Sequential(nn.Linear(inputs, 48), nn.ReLU(), nn.Linear(48, sum(SHIFTED.values())))
        if spec.intents:
            self.goal_code = nn.Linear(len(OWN_FEATURES) + len(HERO_FEATURES), 96)
            self.intent_heads = nn.ModuleDict({"global_intent": IntentHead(GLOBAL_CELLS, 96, 8)})

    def shift(self, output: Output) -> dict[str, Tensor]:
        """What to add to the logits of each head in SHIFTED."""
        inputs = torch.cat([output.situation.hidden.detach(), output.situation.own], 1)
        return dict(zip(SHIFTED, self.shifts(inputs).float().split(list(SHIFTED.values()), 1), strict=True))

    def forward(self, logits: dict[str, Tensor], output: Output) -> dict[str, Tensor]:
        """The corrected form of those of `logits` that need it."""
        natural = {name: logits[name].detach() + shift for name, shift in self.shift(output).items() if name in logits}
        if output.intents:
            code = self.goal_code(torch.cat([output.situation.own, output.own_hero], 1)).relu()
            code = functional.dropout(code, self.dropout, self.training)
            goal = self.intent_heads["global_intent"](code, output.marks)
            natural["global_intent"] = GOAL_TRUST * logits["global_intent"].detach() + goal.float()
        return natural

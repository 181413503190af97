"""From logits learnt on the rebalanced training mix to those of natural play."""

import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import HERO_FEATURES, OWN_FEATURES, TARGET_KINDS
from kingmaker.training.policy.frozen.intents import IntentHead
from kingmaker.training.policy.frozen.network import Output
from kingmaker.training.policy.frozen.spec import FrozenSpec

# The heads whose labels bear on a tick's chance of being kept, and how much the network's own logits count. It learns
# mostly from fights, while most natural ticks are walks.
CORRECTED = {"action": 0.6, "target_kind": 1.0, "local_intent": 0.6, "global_intent": 0.4}
SHIFTED = {"action": len(ACTIONS), "target_kind": len(TARGET_KINDS), "local_intent": layout.LOCAL_CELLS**2}
WIDTH = 96
INPUTS = (*OWN_FEATURES, *HERO_FEATURES)
# Timings and places where small differences matter. Waves of them let one dense layer see those.
FINE = [
    INPUTS.index(name)
    for name in (
        "streak", "streak_ticks", "swing_age", "swing_period", "swing_phase", "last_streak", "bout", "leg_age",
        "pace_0", "pace_100", "pace_250", "pace_500", "pace_1000", "just_attack", "just_move", "just_none",
        "since_attack", "since_move", "since_none", "since_skill1", "since_skill3", "since_recall", "since_hit_hero",
        "since_hit_minion", "since_hit_tower", "hit_distance", "hit_dx", "hit_dy", "x", "y",
    )
]  # fmt: skip
FREQUENCIES = (3, 7, 15)


class Correction(nn.Module):
    def __init__(self, spec: FrozenSpec) -> None:
        super().__init__()
        inputs = spec.sizes.trunk + len(INPUTS) + 2 * len(FREQUENCIES) * len(FINE)
        self.shifts = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, sum(SHIFTED.values())))
        if spec.intents:
            self.goal_code = nn.Linear(len(INPUTS), WIDTH)
            self.intent_heads = nn.ModuleDict({"global_intent": IntentHead(layout.GLOBAL_CELLS, WIDTH, 8)})

    def forward(self, logits: dict[str, Tensor], output: Output) -> dict[str, Tensor]:
        """The corrected form of those of `logits` that need it."""
        own = output.own
        angles = torch.cat([own[:, FINE] * frequency for frequency in FREQUENCIES], 1)
        inputs = torch.cat([output.situation.hidden, own, angles.sin() / 2, angles.cos() / 2], 1)
        shifts = dict(zip(SHIFTED, self.shifts(inputs).split(list(SHIFTED.values()), 1), strict=True))
        if "global_intent" in logits:
            code = self.goal_code(own).relu()
            shifts["global_intent"] = self.intent_heads["global_intent"](code, output.marks)
        return {
            name: CORRECTED[name] * logits[name] + shift.float() for name, shift in shifts.items() if name in logits
        }

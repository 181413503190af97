"""The default preset as model formats 1 and 2 stored it, so that those models keep their answers."""

import torch
from torch import Tensor

from kingmaker.training.engine.model import Batch
from kingmaker.training.joint.additive import Additive
from kingmaker.training.joint.spec import JointSpec


class Additive2(Additive):
    """Its log-odds shrink past a typical match's length, and on days far from those that it was trained on."""

    pair_fade = 0.7
    overtime: Tensor

    def __init__(self, spec: JointSpec) -> None:
        super().__init__(spec)
        self.register_buffer("overtime", torch.zeros(()))
        self.register_load_state_dict_pre_hook(_renamed)

    def gain(self, batch: Batch) -> Tensor:
        late = torch.exp(-self.overtime * (batch["time"] - 1).clamp(0, 1))
        return self.temperature * late * (0.8 + 0.2 * batch.get("freshness", 1.0))


def _renamed(network: Additive2, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    weights.setdefault(f"{prefix}overtime", network.overtime)
    weights.setdefault(f"{prefix}implied", network.implied)
    if (expected := weights.pop(f"{prefix}expected", None)) is not None:
        weights[f"{prefix}centre"] = torch.tensor([[1.2], [0.5], [0.0]]) * expected

"""The starter's weights, in `starter.json`, which `make starter` writes. They belong to no game.

`weights` has each signal's level, slope and bend over time. `implied` has, for each set of leads that a frame may have
in its place, the signal's regression on each: at the start, and more by a typical match's end.
"""

import functools
import json
from importlib import resources

import torch
from torch import Tensor

from kingmaker.training.joint.features import ANCHORS

SIGNALS = ("gold_lead",)
FILE = "starter.json"


@functools.cache
def weights() -> tuple[Tensor, Tensor]:
    """As `Additive.centre` and `Additive.implied`, for SIGNALS."""
    stored = json.loads(resources.files(__package__).joinpath(FILE).read_text("utf-8"))
    implied = torch.zeros(2 ** len(ANCHORS), 2, len(ANCHORS), len(SIGNALS))
    for place, signal in enumerate(SIGNALS):
        for regression in stored["implied"][signal]:
            known = sum(1 << ANCHORS.index(anchor) for anchor in regression)
            for anchor, pair in regression.items():
                implied[known, :, ANCHORS.index(anchor), place] = torch.tensor(pair)
    return torch.tensor([stored["weights"][signal] for signal in SIGNALS]).T, implied.flatten(1, 2)

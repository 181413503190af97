"""Learning the probabilities of natural play from samples that were kept at different rates.

A tick's chance of being kept depends on its scene and action, which are not inputs. So the network predicts both, and
the logarithm of each pair's keep rate is added to its logit in the loss alone: the case-control correction. That also
gives the weight to expect of a sample, given what a head sees. Dividing by it leaves stabilised weights (Robins et al.,
2000), which undo the selection on the labels without letting the commonest scene drown out the others.
"""

from typing import NamedTuple

from torch import Tensor

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.training.engine.model import Batch

# How far the mix of situations is moved back towards the natural one, from 0 to 1. Any value is unbiased.
ACTION_TILT, ARGUMENT_TILT, INTENT_TILT = 0.25, 0.5, 0.75


class Weights(NamedTuple):
    """Of each sample, [batch], in the loss of each sort of head."""

    action: Tensor
    argument: Tensor
    intent: Tensor


def unbiased(classes: Tensor, keep_rates: Tensor, batch: Batch) -> tuple[Tensor, Weights]:
    """Each sample's cross entropy of scene and action, and its weights. `classes` is [batch, SCENES, ACTIONS]."""
    action, weight = batch["action"], batch["weight"]
    label = batch["scene"] * len(ACTIONS) + action
    sampled = (classes + keep_rates.log()).flatten(1).log_softmax(1)
    chances = sampled.detach().exp().view_as(classes) + 1e-20
    kept, ticks = chances.sum(1), (chances / keep_rates).sum(1)  # each [batch, ACTIONS]
    expected = ticks.sum(1)
    given_action = (ticks / kept).gather(1, action[:, None])[:, 0]
    # Rates also differ by hero and by the length of an attack, which is left to the weights.
    rest = weight * keep_rates.flatten().index_select(0, label)
    weights = Weights(
        rest * expected**ACTION_TILT,
        weight * given_action ** (ARGUMENT_TILT - 1),
        weight * expected ** (INTENT_TILT - 1),
    )
    return -sampled.gather(1, label[:, None])[:, 0], weights

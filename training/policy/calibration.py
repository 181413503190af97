"""Adjusting a trained policy's probabilities on the validation matches."""

import dataclasses

import torch

from kingmaker.training.engine.loader import Stream
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.model import Policy

BLEND_WEIGHTS = torch.linspace(0, 0.8, 9)
INVERSE_TEMPERATURES = torch.linspace(0.6, 1.2, 13)
CALIBRATION_ROWS = 20_000


@torch.no_grad()
def calibrate(model: Policy, validation: Stream) -> None:
    """Blend each head with its habit, and scale its logits, so as to do best on matches it did not train on."""
    model.eval().inverse_temperature.fill_(1)
    model.blend_weight.zero_()
    # A little weight on leaving a head as it is, which decides where it has few labels or none.
    losses = (50 * (INVERSE_TEMPERATURES - 1).square() + 5 * BLEND_WEIGHTS[:, None].square()).repeat(len(HEADS), 1, 1)
    share = min(CALIBRATION_ROWS / max(validation.rows, 1), 1)
    pieces = validation.pieces[:: round(1 / share)]
    for batch in dataclasses.replace(validation, pieces=pieces).in_order(512):
        habits = model.habits(model.network(batch)) if model.habits else {}
        for name, logits in model.reported(batch).items():
            known = batch[name] >= 0
            blends = (
                logits[known].lerp(habits[name][known], BLEND_WEIGHTS[:, None, None])
                if name in habits
                else logits[known][None]
            )
            scaled = (blends[:, None] * INVERSE_TEMPERATURES[:, None, None]).log_softmax(3)
            losses[list(HEADS).index(name)] -= scaled[:, :, torch.arange(scaled.shape[2]), batch[name][known]].sum(2)
    blend_weight, inverse_temperature = torch.unravel_index(losses.flatten(1).argmin(1), losses.shape[1:])
    model.blend_weight.copy_(BLEND_WEIGHTS[blend_weight])
    model.inverse_temperature.copy_(INVERSE_TEMPERATURES[inverse_temperature])

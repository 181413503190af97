"""Temperature scaling on the validation matches."""

import torch
from torch.nn import functional

from kingmaker.training.engine.loader import Stream
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.model import Policy

INVERSE_TEMPERATURES = torch.linspace(0.6, 1.2, 13)


@torch.no_grad()
def calibrate(model: Policy, validation: Stream) -> None:
    model.eval().inverse_temperature.fill_(1)
    losses, rows = torch.zeros(len(HEADS), len(INVERSE_TEMPERATURES)), torch.zeros(len(HEADS), 1)
    weights = torch.zeros_like(rows)
    for batch in validation.in_order(2048):
        for name, logits in model.reported(batch).items():
            head, known = list(HEADS).index(name), batch[name] >= 0
            logits, labels, weight = logits[known], batch[name][known], batch["weight"][known]
            scaled = [
                functional.cross_entropy(logits * each, labels, reduction="none") for each in INVERSE_TEMPERATURES
            ]
            losses[head] += torch.stack(scaled) @ weight
            rows[head] += len(weight)
            weights[head] += weight.sum()
    prior = 50 * (INVERSE_TEMPERATURES - 1).square()  # decides where a head has few labels or none
    model.inverse_temperature.copy_(INVERSE_TEMPERATURES[(losses * rows / weights.clamp(min=1) + prior).argmin(1)])

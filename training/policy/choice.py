"""From observations to one legal action and its argument, as a single graph."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, CANDIDATE_KINDS, DIRECTIONS, TARGET_KINDS
from kingmaker.training.policy.heads import IMPOSSIBLE, OFFSET
from kingmaker.training.policy.model import Policy

# The choices that noise is added to, in order: action, kind of target, candidate, direction, column and row.
CHOICES = (len(ACTIONS), len(TARGET_KINDS), len(CANDIDATE_KINDS), DIRECTIONS, AIM_CELLS, AIM_CELLS)
INPUTS = (*layout.Observations._fields, "ready", "usable", "noise")

Choose = Callable[[Sequence[Array]], Sequence[Array]]  # takes INPUTS


class Choice(nn.Module):
    """`ready` is bool [n, ACTIONS], `usable` bool [n, candidates] and `noise` float [n, sum(CHOICES)].

    Gives the action, kind of target and candidate, [n, 3] with -1 for none; and the heading in radians and the aim's
    two steps, [n, 3], in the hero's own view.
    """

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy, spec = policy, policy.spec
        hostile = torch.arange(len(CANDIDATE_KINDS)) >= layout.HEROES // 2
        self.known = nn.Buffer(_among(ACTIONS, spec.actions))
        self.targeted = nn.Buffer(_among(ACTIONS, spec.targeted_actions))
        self.optional = nn.Buffer(~_among(ACTIONS, spec.target_required))
        # A kind whose units the training data never named, for want of their rows, is left to the engine to find.
        self.unpointed = nn.Buffer(~_among(TARGET_KINDS, spec.pointed_kinds))
        self.aimable = nn.Buffer((_among(ACTIONS, spec.friendly_actions)[:, None] | hostile).float())
        self.of_kind = nn.Buffer((torch.tensor(CANDIDATE_KINDS) == torch.arange(len(TARGET_KINDS))[:, None]).float())

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        batch = dict(zip(INPUTS, inputs, strict=True))
        output, noise = self.policy.network(batch), batch["noise"].split(CHOICES, 1)
        scores, candidates = self.policy.scaled, len(CANDIDATE_KINDS)
        offsets = torch.cat([batch[name][..., OFFSET : OFFSET + 2] for name in ("heroes", "nearby")], 1)
        usable = (batch["usable"] & ((offsets[:, :candidates] / layout.SCALE).abs().amax(2) <= 2)).float()
        has_target = (usable @ self.aimable.T > 0) | self.unpointed.any()
        legal = batch["ready"] & self.known & (has_target | self.optional)
        action = _best(scores("action", output.action) + noise[0], legal)
        arguments = self.policy.network.arguments(output.situation, action[:, None])
        usable = usable * self.aimable[action]
        kinds = (usable @ self.of_kind.T > 0) | self.unpointed
        kind = _best(scores("target_kind", arguments.target_kind[:, 0]) + noise[1], kinds)
        aimed = self.targeted[action] & kinds.any(1)
        slots = (usable * self.of_kind[kind] > 0) & aimed[:, None]
        slot = _best(scores("target_slot", arguments.target_slot[:, 0]) + noise[2], slots).where(slots.any(1), -1)
        turn = _refined(scores("move_direction", arguments.direction[:, 0]), noise[3], wrap=True) * (
            2 * math.pi / DIRECTIONS
        )
        aim_axes = scores("aim_position", arguments.aim_axes[:, 0])
        aim = (_refined(aim_axes, torch.stack(noise[4:], 1), wrap=False) + 0.5) / AIM_CELLS - 0.5
        return torch.stack([action, kind.where(aimed, -1), slot], 1), torch.cat([turn[:, None], aim], 1)

    @torch.inference_mode()
    def eagerly(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return [each.numpy() for each in self(*map(torch.from_numpy, inputs))]

    def compiled(self, seats: int) -> Choose:
        """On ONNX Runtime. For a few decisions at a time, most of PyTorch's cost is in calling each operation.

        The graph has fixed shapes, to which the inputs are padded: it then takes a fraction of the time to export.
        """
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        masks = [np.zeros((seats, size), bool) for size in (len(ACTIONS), len(CANDIDATE_KINDS))]
        blank = [
            *layout.Observations.blank(seats, layout.MAX_UNITS),
            *masks,
            np.zeros((seats, sum(CHOICES)), np.float32),
        ]
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional packages that it did not find
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            example = tuple(map(torch.from_numpy, blank))
            program = torch.onnx.export(self, example, input_names=INPUTS, optimize=False, verbose=False)
        assert program is not None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        session = onnxruntime.InferenceSession(
            program.model_proto.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        used = {each.name for each in session.get_inputs()}

        def choose(inputs: Sequence[Array]) -> Sequence[Array]:
            for padded, each in zip(blank, inputs, strict=True):
                padded.fill(0)
                padded[: len(each), : each.shape[1]] = each
            answers = session.run(None, {name: each for name, each in zip(INPUTS, blank, strict=True) if name in used})
            return [each[: len(inputs[0])] for each in answers]

        return choose


def _among(names: tuple[str, ...], chosen: tuple[str, ...]) -> Tensor:
    return torch.tensor([name in chosen for name in names])


def _best(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits.where(allowed, IMPOSSIBLE * 10).argmax(1)


def _refined(logits: Tensor, noise: Tensor, wrap: bool) -> Tensor:
    """The chosen bin, moved towards the likelier of its neighbours."""
    chosen, bins = (logits + noise).argmax(-1), int(logits.shape[-1])
    around = chosen[..., None] + torch.arange(-1, 2)
    below, _, above = logits.gather(-1, around % bins if wrap else around.clamp(0, bins - 1)).softmax(-1).unbind(-1)
    return chosen + above - below

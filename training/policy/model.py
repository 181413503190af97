"""The policy: the network, its masked four-part loss, and the correction for the rebalanced training mix."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, CANDIDATE_KINDS, TARGET_KINDS
from kingmaker.training.engine.model import Batch, LossTerm, Model
from kingmaker.training.policy.arguments import IMPOSSIBLE, Arguments
from kingmaker.training.policy.correction import CORRECTED, Correction
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.habits import HABITS, Habits
from kingmaker.training.policy.network import Network, NetworkOutput, PolicySpec

LEVEL_2 = ("move_direction", "target_kind", "target_slot", "aim_direction", "aim_position")
# Weight decay as a share of the spec's `image_decay`, by part of a weight's name. Other weights have the schedule's.
DECAYS = dict.fromkeys(("images", "intent_heads", "intent_units", "own_embedding", "goal"), 1.0) | {"shifts": 0.05}


class Policy(Model):
    kind = "policy"
    spec_type = PolicySpec
    stored_names = {"inverse_temperature": "sharpness", "blend_weight": "trust"}
    spec: PolicySpec
    inverse_temperature: Tensor
    blend_weight: Tensor
    candidate_kinds: Tensor

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self.network = Network(spec)
        self.correction = Correction(spec)
        self.habits = Habits(len(spec.heroes)) if spec.habits else None
        self.register_buffer(
            "blend_weight", torch.zeros(len(HEADS)), persistent=spec.habits
        )  # in the habits, from 0 to 1
        # For each of HEADS, what its reported logits are multiplied by. Fitted on the validation matches.
        self.register_buffer("inverse_temperature", torch.ones(len(HEADS)))
        self.register_buffer("candidate_kinds", torch.tensor(CANDIDATE_KINDS), persistent=False)

    def reported(self, batch: Batch) -> dict[str, Tensor]:
        """Each head's log-probabilities on the natural mix. Level 2 is given the batch's action and kind of target."""
        output = self.network(batch)
        logits, arguments = self._logits(output, batch)
        return self.natural(logits | {"aim_position": positions(arguments.aim_axes[:, 0])}, output)

    def forward(self, line_up: Tensor, heroes: Tensor, nearby: Tensor, own: Tensor, units: Tensor) -> dict[str, Tensor]:
        """Probabilities on the natural mix, from the fields of `Observations`.

        `target_kind`, `target_slot`, `aim_direction` and `aim_position` are [batch, ACTIONS, classes], given the
        action, and the slots of each kind of target sum to 1. The other heads are [batch, classes].
        """
        output = self.network({"line_up": line_up, "heroes": heroes, "nearby": nearby, "own": own, "units": units})
        every = torch.arange(len(ACTIONS), device=own.device).expand(own.shape[0], -1)
        arguments = self.network.arguments(output.situation, every)
        other_kind = self.candidate_kinds != torch.arange(len(TARGET_KINDS), device=own.device)[:, None]
        logits = {
            "action": output.action,
            "move_direction": arguments.direction[:, ACTIONS.index("move")],
            "target_kind": arguments.target_kind.transpose(0, 1),
            "target_slot": arguments.target_slot[:, :, None].masked_fill(other_kind, IMPOSSIBLE),
            "aim_direction": arguments.direction,
            "aim_position": positions(arguments.aim_axes),
        }
        chances = {name: values.exp() for name, values in self.natural(logits | output.intents, output).items()}
        slots = (chances["target_slot"] * ~other_kind).sum(2) * (arguments.target_slot > IMPOSSIBLE)
        return chances | {"target_kind": chances["target_kind"].transpose(0, 1), "target_slot": slots}

    def natural(self, logits: dict[str, Tensor], output: NetworkOutput) -> dict[str, Tensor]:
        """The network's logits as log-probabilities on the natural mix."""
        logits = logits | self.correction(logits, output)
        habits = self.habits(output) if self.habits and HABITS.keys() & logits.keys() else {}
        return {
            name: (
                logits[name].lerp(habits.get(name, logits[name]), self.blend_weight[index])
                * self.inverse_temperature[index]
            ).log_softmax(-1)
            for index, name in enumerate(HEADS)
            if name in logits
        }

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        output = self.network(batch)
        logits, arguments = self._logits(output, batch)
        cross_entropy = {name: _cross_entropy(values, batch[name]) for name, values in logits.items()}
        aim = batch["aim_position"]
        axes = torch.stack([aim % AIM_CELLS, aim // AIM_CELLS], 1).where(aim[:, None] >= 0, -1)
        cross_entropy["aim_position"] = (
            _cross_entropy(arguments.aim_axes.flatten(0, 2), axes.flatten()).view(-1, 2).sum(1)
        )
        labelled = {name: batch[name] >= 0 for name in cross_entropy}
        # Held-out ticks have the natural mix, so there only the corrected form of a head counts.
        terms = {
            name: LossTerm(
                values.sum(),
                labelled[name].sum(),
                float(name not in LEVEL_2 and (self.training or name not in CORRECTED)),
            )
            for name, values in cross_entropy.items()
        }
        has_argument = torch.stack([labelled[name] for name in LEVEL_2]).any(0)
        terms["argument"] = LossTerm(torch.stack([terms[name].total for name in LEVEL_2]).sum(), has_argument.sum())
        for name, natural in self.correction(logits, output).items():
            weight = batch["weight"] * labelled[name]
            total = (_cross_entropy(natural, batch[name]) * weight).sum()
            terms[f"{name}_corrected"] = LossTerm(total, weight.sum(), float(self.training or name not in LEVEL_2))
        for name, habit in self.habits(output).items() if self.habits else ():
            weight = batch["weight"] ** HABITS[name] * labelled[name]
            total = (_cross_entropy(habit, batch[name]) * weight).sum()
            terms[f"{name}_habit"] = LossTerm(total, weight.sum(), float(self.training))
        for name in ("action", "move_direction", "target_kind"):
            terms[f"{name}_accuracy"] = LossTerm(
                (logits[name].argmax(1) == batch[name]).sum(), labelled[name].sum(), 0.0
            )
        return terms

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Many samples share each goal, so the path to the intents memorises first, and is held back most."""
        groups: dict[tuple[float, float | None], list[Tensor]] = {}
        for name, each in self.named_parameters():
            share = next((share for part, share in DECAYS.items() if part in name), None) if each.dim() > 1 else 0.0
            groups.setdefault((0.03 if "global_intent.maps" in name else 1.0, share), []).append(each)
        return [
            {"params": members, "lr_scale": scale}
            | ({} if share is None else {"weight_decay": share * self.spec.image_decay})
            for (scale, share), members in groups.items()
        ]

    def _logits(self, output: NetworkOutput, batch: Batch) -> tuple[dict[str, Tensor], Arguments]:
        arguments = self.network.arguments(output.situation, batch["action"][:, None])
        other_kind = self.candidate_kinds != batch["target_kind"][:, None]
        return {
            "action": output.action,
            "move_direction": arguments.direction[:, 0],
            "target_kind": arguments.target_kind[:, 0],
            "target_slot": arguments.target_slot[:, 0].masked_fill(other_kind, IMPOSSIBLE),
            "aim_direction": arguments.direction[:, 0],
            **output.intents,
        }, arguments


def positions(aim_axes: Tensor) -> Tensor:
    """Logits [..., 2, cells] of the column and the row, as logits [..., cells²]."""
    return (aim_axes[..., 1, :, None] + aim_axes[..., 0, None, :]).flatten(-2)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, ignore_index=-1, reduction="none")


MODEL = Policy

"""The policy: a network, the probabilities that it gives, and its masked four-part loss."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, CANDIDATE_KINDS, SCENES, TARGET_KINDS
from kingmaker.training.engine.model import Batch, LossTerm, Model
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.heads import IMPOSSIBLE, Arguments, NetworkOutput
from kingmaker.training.policy.network import Network
from kingmaker.training.policy.paper import PaperNetwork
from kingmaker.training.policy.rebalancing import Weights, unbiased
from kingmaker.training.policy.spec import PolicySpec

LEVEL_2 = ("move_direction", "target_kind", "target_slot", "aim_direction", "aim_position")
# Many samples share each goal, so what leads to one memorises first. By a part of a weight's name, the factors of its
# learning rate and of its weight decay.
HELD_BACK = {".maps.": (0.05, 2.0), "global_intent": (0.5, 3.0), "images": (0.5, 10.0), "_embedding": (1.0, 4.0)}
_PLACES = {head: place for place, head in enumerate(HEADS)}


class Policy(Model):
    kind = "policy"
    spec_type: ClassVar[type[PolicySpec]] = PolicySpec
    spec: PolicySpec

    def __init__(self, spec: PolicySpec, network: nn.Module | None = None) -> None:
        super().__init__(spec)
        self.network: Any = network or (PaperNetwork if spec.preset == "paper" else Network)(spec)
        # For each of HEADS, what its logits are multiplied by. Fitted on the validation matches.
        self.inverse_temperature = nn.Buffer(torch.ones(len(HEADS)))
        # The share of the ticks of each scene and action that the training samples kept.
        self.keep_rates = nn.Buffer(torch.ones(len(SCENES), len(ACTIONS)), persistent=False)
        self.candidate_kinds = nn.Buffer(torch.tensor(CANDIDATE_KINDS), persistent=False)

    @property
    def game(self) -> Any:
        from kingmaker.pipelines.games import game_named  # not at the top: training needs none of its packages

        return game_named(self.spec.game).in_mode(self.spec.mode)

    def reported(self, batch: Batch) -> dict[str, Tensor]:
        """Each head's log-probabilities. Level 2 is given the batch's action and kind of target."""
        output = self.network(batch)
        logits, arguments = self._logits(output, batch)
        return self.log_probabilities(logits | {"aim_position": positions(arguments.aim_axes[:, 0])}, output)

    def forward(self, line_up: Tensor, heroes: Tensor, nearby: Tensor, own: Tensor, units: Tensor) -> dict[str, Tensor]:
        """Probabilities, from the fields of `Observations`.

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
        logs = self.log_probabilities(logits | output.intents, output)
        chances = {name: values.exp() for name, values in logs.items()}
        slots = (chances["target_slot"] * ~other_kind).sum(2) * (arguments.target_slot > IMPOSSIBLE)
        return chances | {"target_kind": chances["target_kind"].transpose(0, 1), "target_slot": slots}

    def scaled(self, head: str, logits: Tensor) -> Tensor:
        return logits * self.inverse_temperature[_PLACES[head]]

    def log_probabilities(self, logits: dict[str, Tensor], output: NetworkOutput) -> dict[str, Tensor]:
        return {name: self.scaled(name, logits[name]).log_softmax(-1) for name in HEADS if name in logits}

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        output = self.network(batch)
        logits, arguments = self._logits(output, batch)
        entropies = {name: _cross_entropy(values, batch[name]) for name, values in logits.items()}
        aim = batch["aim_position"]
        axes = torch.stack([aim % AIM_CELLS, aim // AIM_CELLS], 1).where(aim[:, None] >= 0, -1)
        entropies["aim_position"] = _cross_entropy(arguments.aim_axes.flatten(0, 2), axes.flatten()).view(-1, 2).sum(1)
        if self.training and output.classes is not None:
            entropies["action"], weights = unbiased(output.classes, self.keep_rates, batch)
        else:  # the paper trains unweighted
            weights = Weights(*[torch.ones_like(batch["weight"]) if self.training else batch["weight"]] * 3)
        terms = {}
        for name, entropy in entropies.items():
            weight = weights.argument if name in LEVEL_2 else weights.action if name == "action" else weights.intent
            labelled = weight * (batch[name] >= 0)
            terms[name] = LossTerm((labelled * entropy).sum(), labelled.sum(), float(name not in LEVEL_2))
        has_argument = torch.stack([batch[name] for name in LEVEL_2]).amax(0) >= 0
        total = torch.stack([terms[name].total for name in LEVEL_2]).sum()
        terms["argument"] = LossTerm(total, (weights.argument * has_argument).sum())
        for name in ("action", "move_direction", "target_kind"):
            right = logits[name].argmax(1) == batch[name]
            terms[f"{name}_accuracy"] = LossTerm(right.sum(), (batch[name] >= 0).sum(), 0.0)
        return terms

    def penalty(self) -> Tensor | float:
        return self.spec.l2 and self.spec.l2 * torch.stack([each.square().sum() for each in self.parameters()]).sum()

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, each in self.named_parameters():
            rate, decay = next((scales for part, scales in HELD_BACK.items() if part in name), (1.0, 1.0))
            haste = self.spec.hero_rate if "own_embedding" in name else 1.0
            scales = (rate * haste, decay / haste * (each.dim() > 1)) if self.spec.preset == "default" else (1.0, 1.0)
            groups.setdefault(scales, []).append(each)
        return [{"params": each, "lr_scale": rate, "decay_scale": decay} for (rate, decay), each in groups.items()]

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

"""From training rows to a plan: the vocabulary, the starting weights and the schedule; then the calibration."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
from scipy.ndimage import gaussian_filter

from pipelines.games import game_named
from pipelines.match import Array
from pipelines.samples import layout
from pipelines.samples.layout import HEROES, TARGET_KINDS
from pipelines.samples.packing import unpack
from pipelines.scenes import ATTACK
from pipelines.ticks import ACTIONS
from training.model import Spec
from training.plan import Plan, Schedule
from training.policy import batches
from training.policy.batches import HEADS
from training.policy.config import PolicyConfig
from training.policy.model import Policy
from training.policy.network import PolicySpec
from training.policy.planes import PLANES
from training.policy.rows import Rows
from training.policy.sizes import PRESETS
from training.stream import Stream

SCHEDULES = {
    "default": Schedule(
        epochs=8,
        min_steps=300,
        max_steps=8000,
        learning_rate=3e-3,
        clip=2.0,
        validation_rows=16_384,
        patience=10,
        tolerance=0.01,
    ),
    "paper": Schedule(epochs=10, learning_rate=1e-4, decay=False, weight_decay=0.01),
}
TRUSTS = torch.linspace(0, 0.8, 9)
SHARPNESSES = torch.linspace(0.6, 1.2, 13)
CALIBRATION_ROWS = 20_000
FEW_ROWS = 40_000
HABIT_ROWS = 200_000  # with more samples than this, the network needs no second opinion
RAMP_ROWS = 4096


@dataclass
class Survey:
    """What one pass over the training labels finds."""

    matches: set[str] = field(default_factory=set)
    heroes: set[int] = field(default_factory=set)
    counts: dict[str, Array] = field(default_factory=lambda: {name: np.zeros(size) for name, size in HEADS.items()})
    targeted: set[int] = field(default_factory=set)
    untargeted: set[int] = field(default_factory=set)
    friendly: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, rows: Rows) -> "Survey":
        survey = cls()
        for table in rows.tables(["match_id", "line_up", *batches.LABELS]):
            labels = batches.labels(table)
            survey.matches.update(table["match_id"].unique().to_pylist())
            survey.heroes.update(pc.list_flatten(table["line_up"]).unique().to_pylist())
            for name, size in HEADS.items():
                survey.counts[name] += np.bincount(labels[name] + 1, minlength=size + 1)[1:]
            survey.targeted.update(np.unique(labels["action"][labels["target_kind"] >= 0]).tolist())
            survey.untargeted.update(np.unique(labels["action"][labels["target_kind"] < 0]).tolist())
            on_ally = (labels["target_slot"] >= 0) & (labels["target_slot"] < HEROES // 2)
            survey.friendly.update(np.unique(labels["action"][on_ally]).tolist())
        survey.heroes.discard(-1)
        return survey

    @property
    def scarcity(self) -> float:
        """How hard to regularise: 1 for up to `FEW_ROWS` samples, and in inverse proportion beyond."""
        return min(1.0, FEW_ROWS / max(int(self.counts["action"].sum()), 1))


def make_plan(
    scope: Spec, settings: PolicyConfig, delay_ms: int, train: Rows, validation: Rows, start: Policy | None = None
) -> Plan:
    survey = Survey.of(train)
    spec = _spec(scope, settings, delay_ms, survey)
    model = _fresh(spec, survey) if start is None else _continued(spec, start)
    if model.habits and start is None:
        with torch.no_grad():
            seen = unpack(batches.decode(train.at_most(batches.COLUMNS, RAMP_ROWS)))
            model.habits.fit_ramps(model.network(batches.observed(seen)))
    model.trained_on = frozenset(survey.matches)
    model.validated_on = frozenset(
        match_id for table in validation.tables(["match_id"]) for match_id in table["match_id"].unique().to_pylist()
    )
    schedule = SCHEDULES[settings.preset]
    if settings.preset == "default":
        schedule = dataclasses.replace(schedule, weight_decay=survey.scarcity)
    if start is not None:
        schedule = dataclasses.replace(schedule, learning_rate=schedule.learning_rate / 3, epochs=schedule.epochs / 3)
    return Plan(model, train.stream(), validation.stream(), schedule)


@torch.no_grad()
def calibrate(model: Policy, validation: Stream) -> None:
    """Blend each head with its habit, and scale its logits, so as to do best on matches it did not train on."""
    model.eval().sharpness.fill_(1)
    model.trust.zero_()
    # A little weight on leaving a head as it is, which decides where it has few labels or none.
    losses = (50 * (SHARPNESSES - 1).square() + 5 * TRUSTS[:, None].square()).repeat(len(HEADS), 1, 1)
    share = min(CALIBRATION_ROWS / max(validation.rows, 1), 1)
    pieces = validation.pieces[:: round(1 / share)]
    for batch in dataclasses.replace(validation, pieces=pieces).in_order(512):
        habits = model.habits(model.network(batch)) if model.habits else {}
        for name, logits in model.reported(batch).items():
            known = batch[name] >= 0
            blends = (
                logits[known].lerp(habits[name][known], TRUSTS[:, None, None])
                if name in habits
                else logits[known][None]
            )
            scaled = (blends[:, None] * SHARPNESSES[:, None, None]).log_softmax(3)
            losses[list(HEADS).index(name)] -= scaled[:, :, torch.arange(scaled.shape[2]), batch[name][known]].sum(2)
    trust, sharpness = torch.unravel_index(losses.flatten(1).argmin(1), losses.shape[1:])
    model.trust.copy_(TRUSTS[trust])
    model.sharpness.copy_(SHARPNESSES[sharpness])


def _spec(scope: Spec, settings: PolicyConfig, delay_ms: int, survey: Survey) -> PolicySpec:
    game = game_named(scope.game)
    centre, scale = (game.low + game.high) / 2, layout.SCALE / (game.side / 2)
    terrain = tuple(
        (
            PLANES.index(plane),
            round((x - centre) * scale),
            round((y - centre) * scale),
            round(radius * scale / layout.VIEW),
        )
        for plane, discs in (("bush", game.bushes), ("wall", game.walls))
        for x, y, radius in discs
    )
    pointed = {layout.CANDIDATE_KINDS[slot] for slot in np.flatnonzero(survey.counts["target_slot"])}
    scarcity = survey.scarcity if settings.preset == "default" else 0.0
    return PolicySpec(
        **dataclasses.asdict(scope),
        sizes=PRESETS[settings.preset],
        heroes=tuple(sorted(survey.heroes)),
        actions=tuple(ACTIONS[action] for action in np.flatnonzero(survey.counts["action"])),
        targeted_actions=tuple(ACTIONS[action] for action in sorted(survey.targeted)),
        target_required=tuple(ACTIONS[action] for action in sorted(survey.targeted - survey.untargeted | {ATTACK})),
        friendly_actions=tuple(ACTIONS[action] for action in sorted(survey.friendly)),
        pointed_kinds=tuple(TARGET_KINDS[kind] for kind in sorted(pointed)),
        terrain=terrain,
        delay_ms=delay_ms,
        vector=settings.vector,
        intents=settings.intents,
        own_past=settings.own_past,
        habits=settings.own_past and settings.vector and scarcity >= FEW_ROWS / HABIT_ROWS,
        dropout=round(0.2 * scarcity, 1) if settings.dropout is None else settings.dropout,
        hero_dropout=round(0.02 + 0.4 * scarcity, 2) if settings.hero_dropout is None else settings.hero_dropout,
        image_decay=8 * scarcity,
    )


@torch.no_grad()
def _fresh(spec: PolicySpec, survey: Survey) -> Policy:
    """It starts from the training frequencies, which small steps would take long to reach."""
    model = Policy(spec)
    model.network.action.bias.copy_(_logits(survey.counts["action"], 0))
    if spec.intents:
        goals = survey.counts["global_intent"].reshape(layout.GLOBAL_CELLS, -1)
        goal_logits = _logits((goals + gaussian_filter(goals, 1)).ravel(), 0.2)
        for heads, name, logits in (
            (model.network.intent_heads, "local_intent", _logits(survey.counts["local_intent"], 0.03)),
            (model.network.intent_heads, "global_intent", 0.7 * goal_logits),
            (model.correction.intent_heads, "global_intent", 0.35 * goal_logits),
        ):
            heads.get_parameter(f"{name}.maps.bias").copy_(logits)
    return model


def _logits(counts: Array, floor: float) -> torch.Tensor:
    """`floor` is a share of the mean count that every class gets."""
    logits = np.log(counts + floor * counts.mean() + 0.1)
    return torch.from_numpy(logits - logits.mean())


@torch.no_grad()
def _continued(new: PolicySpec, start: Policy) -> Policy:
    """The network of `start` under the new data's scope, keeping all it knew. A new hero starts as the unknown one."""
    old = start.spec
    joined: dict[str, Any] = {
        name: tuple(sorted({*getattr(old, name), *getattr(new, name)}))
        for name in ("heroes", "actions", "targeted_actions", "friendly_actions", "pointed_kinds")
    }
    taken = {name: getattr(new, name) for name in ("hero", "delay_ms", "dropout", "hero_dropout", "image_decay")}
    required = tuple(
        action for action in old.target_required if action in new.target_required or action not in new.actions
    )
    model = Policy(dataclasses.replace(old, **joined, **taken, target_required=required))
    rows = [0, *(old.heroes.index(hero) + 1 if hero in old.heroes else 0 for hero in model.spec.heroes)]
    model.load_state_dict(
        {name: each[rows] if "_embedding" in name else each for name, each in start.state_dict().items()}
    )
    return model

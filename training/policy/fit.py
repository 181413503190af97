"""From training rows to a plan: the vocabulary, the starting weights and the schedule."""

import dataclasses
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import TARGET_KINDS
from kingmaker.pipelines.tables.samples.packing import unpack
from kingmaker.training.engine.model import Spec
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.policy import features
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.network import PolicySpec
from kingmaker.training.policy.planes import PLANES
from kingmaker.training.policy.sizes import PRESETS
from kingmaker.training.policy.statistics import FEW_ROWS, LabelStatistics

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
HABIT_ROWS = 200_000  # with more samples than this, the network needs no second opinion
RAMP_ROWS = 4096


def make_plan(
    scope: Spec, settings: PolicyConfig, delay_ms: int, train: Samples, validation: Samples, start: Policy | None = None
) -> Plan:
    statistics = LabelStatistics.of(train)
    spec = _spec(scope, settings, delay_ms, statistics)
    model = _fresh(spec, statistics) if start is None else _continued(spec, start)
    if model.habits and start is None:
        with torch.no_grad():
            seen = unpack(features.decode(train.at_most(features.COLUMNS, RAMP_ROWS)))
            model.habits.fit_ramps(model.network(features.observed(seen)))
    model.trained_on = frozenset(statistics.matches)
    model.validated_on = frozenset(
        match_id for table in validation.tables(["match_id"]) for match_id in table["match_id"].unique().to_pylist()
    )
    schedule = SCHEDULES[settings.preset]
    if settings.preset == "default":
        schedule = dataclasses.replace(schedule, weight_decay=statistics.scarcity)
    if start is not None:
        schedule = dataclasses.replace(schedule, learning_rate=schedule.learning_rate / 3, epochs=schedule.epochs / 3)
    return Plan(model, train.stream(), validation.stream(), schedule)


def _spec(scope: Spec, settings: PolicyConfig, delay_ms: int, statistics: LabelStatistics) -> PolicySpec:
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
    pointed = {layout.CANDIDATE_KINDS[slot] for slot in np.flatnonzero(statistics.counts["target_slot"])}
    scarcity = statistics.scarcity if settings.preset == "default" else 0.0
    return PolicySpec(
        **dataclasses.asdict(scope),
        sizes=PRESETS[settings.preset],
        heroes=tuple(sorted(statistics.heroes)),
        actions=tuple(ACTIONS[action] for action in np.flatnonzero(statistics.counts["action"])),
        targeted_actions=tuple(ACTIONS[action] for action in sorted(statistics.targeted)),
        target_required=tuple(
            ACTIONS[action] for action in sorted(statistics.targeted - statistics.untargeted | {ATTACK})
        ),
        friendly_actions=tuple(ACTIONS[action] for action in sorted(statistics.friendly)),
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
def _fresh(spec: PolicySpec, statistics: LabelStatistics) -> Policy:
    """It starts from the training frequencies, which small steps would take long to reach."""
    model = Policy(spec)
    model.network.action.bias.copy_(_logits(statistics.counts["action"], 0))
    if spec.intents:
        goals = statistics.counts["global_intent"].reshape(layout.GLOBAL_CELLS, -1)
        goal_logits = _logits((goals + gaussian_filter(goals, 1)).ravel(), 0.2)
        for heads, name, logits in (
            (model.network.intent_heads, "local_intent", _logits(statistics.counts["local_intent"], 0.03)),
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

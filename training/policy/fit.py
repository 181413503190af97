"""From training rows to a plan: the vocabulary, the starting weights and the schedule."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from scipy.ndimage import gaussian_filter

from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.games.game import Game
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.packing import unpack
from kingmaker.training.engine.model import Spec
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.policy import features
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.network import Network
from kingmaker.training.policy.planes import PLANES
from kingmaker.training.policy.spec import PolicySpec
from kingmaker.training.policy.statistics import LabelStatistics

PAPER = Schedule(epochs=10, batch_size=256, per_worker=True, learning_rate=1e-4, decay=False)
FEW_ROWS = 40_000  # regularisation is at full strength up to here, and falls in inverse proportion beyond
QUANTILE_ROWS, VALIDATION_ROWS = 4096, 16_384


def make_plan(
    scope: Spec, settings: PolicyConfig, delay_ms: int, train: Samples, validation: Samples, start: Policy | None = None
) -> Plan:
    """A model that is fine-tuned keeps its preset, whatever the settings say."""
    statistics, preset = LabelStatistics.of(train), settings.preset if start is None else start.spec.preset
    spec = _spec(scope, replace(settings, preset=preset), delay_ms, statistics, train.rows)
    model = Policy(spec) if start is None else _continued(spec, start)
    if preset == "default" and start is None:
        _initialise(model.network, statistics, train)
    model.keep_rates.copy_(torch.from_numpy((statistics.kept + 1) / (statistics.ticks + 1)))
    model.trained_on, model.validated_on = train.match_ids(), validation.match_ids()
    schedule = PAPER if preset == "paper" else default_schedule(train.rows, len(model.validated_on))
    if start is not None and preset == "default":
        schedule = dataclasses.replace(schedule, learning_rate=schedule.learning_rate / 3, epochs=schedule.epochs / 3)
    return Plan(model, train.stream(), validation.at_most(VALIDATION_ROWS).stream(), schedule)


def default_schedule(rows: int, validation_matches: int) -> Schedule:
    """Ten epochs of a small set, and never fewer than three of a large one, in batches that grow with it."""
    batch_size = 256 << min(max(int(0.75 * math.log2(rows / 500_000)), 0), 5)
    return Schedule(
        epochs=10,
        min_steps=300,
        max_steps=max(8000, math.ceil(3 * rows / batch_size)),
        batch_size=batch_size,
        learning_rate=3e-3,
        weight_decay=min(1.0, FEW_ROWS / rows),
        clip=2.0,
        patience=10,
        tolerance=max(0.25 / max(validation_matches, 1), 0.02),  # a few matches say little about when to stop
    )


def _spec(scope: Spec, settings: PolicyConfig, delay_ms: int, statistics: LabelStatistics, rows: int) -> PolicySpec:
    pointed = {layout.CANDIDATE_KINDS[slot] for slot in np.flatnonzero(statistics.counts["target_slot"])}
    scarcity = min(1.0, FEW_ROWS / rows) if settings.preset == "default" else 0.0
    hero_dropout = scarcity and round(0.02 + 0.4 * scarcity, 2)
    return PolicySpec(
        **dataclasses.asdict(scope),
        preset=settings.preset,
        heroes=tuple(sorted(statistics.heroes)),
        actions=_named(np.flatnonzero(statistics.counts["action"])),
        targeted_actions=_named(statistics.targeted),
        target_required=_named(statistics.targeted - statistics.untargeted | {ATTACK}),
        friendly_actions=_named(statistics.friendly),
        pointed_kinds=tuple(layout.TARGET_KINDS[kind] for kind in sorted(pointed)),
        terrain=_terrain(game_named(scope.game).in_mode(scope.mode)),
        alone=statistics.alone,
        delay_ms=delay_ms,
        vector=settings.vector,
        intents=settings.intents,
        own_past=settings.own_past,
        dropout=round(0.3 * scarcity**0.5, 1) * (scarcity > 0.1) if settings.dropout is None else settings.dropout,
        hero_dropout=hero_dropout if settings.hero_dropout is None else settings.hero_dropout,
        past_dropout=round(0.8 * max(1 - 2.5 * scarcity, 0), 2) * (settings.preset == "default"),
        hero_rate=max(round(8 * scarcity**3), 1),  # a short training updates each hero's row few times
        l2=1 / rows if settings.preset == "paper" else 0.0,  # the paper's λ = 1 is beside a sum over all samples
    )


def _named(actions: Iterable[int]) -> tuple[str, ...]:
    return tuple(ACTIONS[action] for action in sorted(actions))


def _terrain(game: Game) -> tuple[Any, ...]:
    centre, scale = (game.low + game.high) / 2, layout.SCALE / (game.side / 2)
    return tuple(
        (PLANES.index(plane), *(round(each * scale) for each in (x - centre, y - centre, radius / layout.VIEW)))
        for plane, discs in (("bush", game.bushes), ("wall", game.walls))
        for x, y, radius in discs
    )


@torch.no_grad()
def _initialise(network: Network, statistics: LabelStatistics, train: Samples) -> None:
    """It starts from the frequencies of the labels, which small steps would take long to reach."""
    rows = unpack(features.decode(train.at_most(QUANTILE_ROWS).table(features.COLUMNS)))
    network.numbers.fit(network.numbers_of(network.inputs(features.observed(rows))))
    network.classes.bias[len(ACTIONS) :] = _logits(statistics.ticks.ravel(), 0)
    if network.spec.intents:
        goals = statistics.counts["global_intent"].reshape(layout.GLOBAL_CELLS, -1)
        logits = _logits((goals + gaussian_filter(goals, 1)).ravel(), 0.2)
        network.get_parameter("intents.global_intent.maps.bias").copy_(0.7 * logits)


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
    settings = ("hero", "delay_ms", "dropout", "hero_dropout", "past_dropout", "hero_rate", "l2")
    required = tuple(name for name in old.target_required if name in new.target_required or name not in new.actions)
    joined |= {name: getattr(new, name) for name in settings}
    model = Policy(dataclasses.replace(old, **joined, target_required=required))
    rows = [0, *(old.heroes.index(hero) + 1 if hero in old.heroes else 0 for hero in model.spec.heroes)]
    weights = start.state_dict()
    model.load_state_dict({name: each[rows] if "_embedding" in name else each for name, each in weights.items()})
    return model

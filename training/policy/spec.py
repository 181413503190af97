"""What a policy is built from."""

from dataclasses import dataclass

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import TARGET_KINDS
from kingmaker.training.engine.model import Spec


@dataclass(frozen=True, kw_only=True)
class PolicySpec(Spec):
    preset: str = "default"
    heroes: tuple[int, ...]  # the vocabulary, ascending; any other hero is unknown
    actions: tuple[str, ...] = ACTIONS  # those seen in training
    targeted_actions: tuple[str, ...] = ("attack",)  # those seen with a target
    target_required: tuple[str, ...] = ("attack",)  # those never seen without one
    friendly_actions: tuple[str, ...] = ()  # those seen with the hero itself or a team-mate as the target
    pointed_kinds: tuple[str, ...] = TARGET_KINDS  # those whose units were named as targets in training
    terrain: tuple[tuple[int, int, int, int], ...] = ()  # bushes and walls, as rows of a unit list
    alone: bool = False  # the training samples showed no other hero
    delay_ms: int = 133
    vector: bool = True
    intents: bool = True
    own_past: bool = True
    dropout: float = 0.0
    hero_dropout: float = 0.0
    past_dropout: float = 0.0
    hero_rate: float = 1.0  # multiplies the learning rate of the player's own hero's embedding
    l2: float = 0.0  # of the `paper` preset: what the sum of the squared weights adds to a sample's loss

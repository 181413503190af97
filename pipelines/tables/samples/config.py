"""Settings of the policy's labels and down-sampling."""

from datetime import date
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings

Scene = Literal["push_turret", "combat", "lane_farm", "jungle_farm", "return", "navigation"]
Action = Literal["none", "move", "attack", "skill1", "skill2", "skill3", "skill4", "summoner", "heal", "recall"]
Share = Annotated[float, Meta(ge=0, le=1e9)]
Milliseconds = Annotated[int, Meta(ge=0, le=600_000)]

# Only these scenes are rebalanced by action, unless a recipe names others.
PAPER_RATIOS: dict[Scene, dict[Action, float]] = {"combat": {"move": 3}, "navigation": {"move": 10}}


class FilterConfig(Settings, frozen=True):
    """Whose games give samples. The performance filter acts on the training split alone."""

    heroes: tuple[int, ...] | None = None
    min_rank: int | None = None
    side: Literal["blue", "red"] | None = None
    since: date | None = None
    until: date | None = None
    performance: Literal["rating", "kda", "none"] = "rating"
    above: Annotated[float, Meta(ge=0, lt=1)] = 0.9  # the share of a hero's games that a kept game must beat
    always_keep: Annotated[int, Meta(ge=1)] = 50
    # The intercept and seven weights of a linear rating, for players whom the dump does not rate.
    weights: Annotated[tuple[float, ...], Meta(min_length=8, max_length=8)] | None = None


class Mix(Settings, frozen=True):
    """How a hero's training samples are spread. A scene or action that is not listed has a share of 1."""

    scenes: dict[Scene, Share] = msgspec.field(default_factory=dict)
    actions: dict[Scene, dict[Action, Share]] = msgspec.field(default_factory=dict)
    # Low x, low y, high x, high y, in the game's coordinates as blue has them.
    regions: dict[Scene, tuple[float, float, float, float]] = msgspec.field(default_factory=dict)

    def overlaid(self, other: "Mix") -> "Mix":
        actions = {scene: self.actions.get(scene, {}) | ratios for scene, ratios in other.actions.items()}
        return Mix(self.scenes | other.scenes, self.actions | actions, self.regions | other.regions)


class LabelConfig(Settings, frozen=True):
    sustained_gap_ms: Milliseconds = 3000
    sustained_span_ms: Milliseconds = 2000
    combat_move_ms: Milliseconds = 333
    move_ms: Milliseconds = 1000
    unbroken_gap_ms: Milliseconds = 1000  # the longest pause within one attack on a hero


class SamplingConfig(Settings, frozen=True):
    """The `sampling` section."""

    filter: FilterConfig = FilterConfig()
    budget: bool = True
    per_second: Annotated[float, Meta(gt=0, le=1000)] = 0.75
    max_share: Annotated[float, Meta(gt=0, le=1)] = 0.5  # of a hero's ticks
    held_out_share: Annotated[float, Meta(gt=0, le=1000)] = 0.1  # held-out samples for each training one, at most
    balance_scenes: bool = True
    balance_actions: bool = True
    normalise_attacks: bool = True
    mix: Mix = Mix()
    heroes: dict[int, Mix] = msgspec.field(default_factory=dict)
    labels: LabelConfig = LabelConfig()
    delay_ms: Milliseconds = 133
    seed: int = 0

    def mix_of(self, hero: int) -> Mix:
        return Mix(actions=PAPER_RATIOS).overlaid(self.mix).overlaid(self.heroes.get(hero, Mix()))

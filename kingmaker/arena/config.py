"""Settings of the arena."""

from typing import Annotated, Literal

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings

# Each scripted player's skill is drawn evenly from its level's range. `rush` groups up from the start.
SKILL_RANGES = {"novice": (0.0, 0.3), "mixed": (0.0, 1.0), "expert": (0.9, 1.0), "rush": (0.9, 1.0)}

PLAY_SEED = 1_000_000_000  # far past the seeds of any simulated training data

Count = Annotated[int, Meta(ge=1)]


class DemoConfig(Settings, frozen=True):
    matches: Annotated[int, Meta(ge=20)] = 120  # with every tick, for the policy
    coarse_matches: Count = 3500  # between experts, for the joint model
    policy_steps: Count = 1500  # unless `train.steps` or `train.epochs` is set
    played: Count = 20  # against each of `novice` and `mixed`


class ArenaConfig(Settings, frozen=True):
    """The `arena` section."""

    # The time between decisions. Under 133 ms, a policy sees an earlier tick than the one it acts on.
    tick_ms: Literal[50, 100, 125, 200, 250, 500] = 500
    players: Literal["novice", "mixed", "expert"] = "mixed"  # of `simulate`
    batch: Count = 400  # matches that `play` runs side by side
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0.0  # 0: a policy takes its likeliest action; 1: it samples
    demo: DemoConfig = DemoConfig()

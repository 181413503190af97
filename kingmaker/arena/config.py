"""Settings of the arena."""

from typing import Annotated, Literal

from msgspec import Meta

from pipelines.settings import Settings

# Each scripted player's skill is drawn evenly from its level's range.
SKILL_RANGES = {"novice": (0.0, 0.3), "mixed": (0.0, 1.0), "expert": (0.9, 1.0)}

Count = Annotated[int, Meta(ge=1)]


class ArenaConfig(Settings, frozen=True):
    """The `arena` section."""

    # The time between decisions. Under 133 ms, a policy sees an earlier tick than the one it acts on.
    tick_ms: Literal[50, 100, 125, 200, 250, 500] = 500
    players: Literal["novice", "mixed", "expert"] = "mixed"  # of `simulate`
    batch: Count = 100  # matches that `play` runs side by side

"""Settings of the policy."""

from typing import Annotated, Literal

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings

Chance = Annotated[float, Meta(ge=0, lt=1)]


class PolicyConfig(Settings, frozen=True):
    """The `policy` section."""

    preset: Literal["default", "paper"] = "default"
    vector: bool = True  # False leaves the network only its planes
    intents: bool = True
    own_past: bool = True  # False hides the hero's own earlier actions and path
    dropout: Chance | None = None  # None: from the number of training samples
    hero_dropout: Chance | None = None  # how often a hero is shown as unknown in training; None likewise

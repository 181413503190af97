"""Settings of the policy."""

from typing import Annotated, Literal

from msgspec import Meta

from pipelines.settings import Settings

Chance = Annotated[float, Meta(ge=0, lt=1)]


class Sizes(Settings, frozen=True):
    hero_group: int
    own_group: int
    convolutions: tuple[tuple[int, int, int], ...]  # channels, kernel and stride of each layer
    image: int
    intent_rank: int
    intent_code: int
    key: int
    trunk: int
    blocks: int


PRESETS = {
    "default": Sizes(
        hero_group=16, own_group=128, convolutions=((16, 4, 4), (16, 2, 2)), image=48,
        intent_rank=8, intent_code=24, key=16, trunk=160, blocks=1,
    ),
    "paper": Sizes(
        hero_group=128, own_group=512, convolutions=((32, 5, 1), (64, 4, 2), (64, 4, 2)), image=512,
        intent_rank=128, intent_code=256, key=64, trunk=1024, blocks=2,
    ),
}  # fmt: skip


class PolicyConfig(Settings, frozen=True):
    """The `policy` section."""

    preset: Literal["default", "paper"] = "default"
    vector: bool = True  # False leaves the network only its planes
    intents: bool = True
    own_past: bool = True  # False hides the hero's own earlier actions and path
    dropout: Chance | None = None  # None: from the number of training matches
    hero_dropout: Chance | None = None  # how often a hero is shown as unknown in training; None likewise
    folds: Annotated[int, Meta(ge=2)] | None = None  # `evaluate` then cross-validates over matches

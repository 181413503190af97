"""How large each part of the network is, in each preset."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Sizes:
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

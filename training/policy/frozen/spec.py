"""What such a policy's description holds beside the fields that every policy has."""

from dataclasses import dataclass

from kingmaker.training.policy.spec import PolicySpec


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


@dataclass(frozen=True, kw_only=True)
class FrozenSpec(PolicySpec):
    sizes: Sizes
    habits: bool = False

"""Places and directions. Their products stay in float32: in bfloat16, a phase can be a quarter of a radian out."""

import math

import torch
from torch import Tensor

from kingmaker.pipelines.tables.samples.layout import DIRECTIONS


def product(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product that autocast leaves alone."""
    if left.is_meta or not torch.is_autocast_enabled(left.device.type):
        return left @ right
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float()


def compass() -> Tensor:
    """Each direction as a unit vector, [2, DIRECTIONS]."""
    angles = torch.arange(DIRECTIONS) * (2 * math.pi / DIRECTIONS)
    return torch.stack([angles.cos(), angles.sin()])


def wave_vectors(octaves: int) -> Tensor:
    """Turns a place into the phase of each wave along both axes and both diagonals, [2, 4 × octaves]."""
    axes = torch.tensor([[1.0, 0, 1, 1], [0, 1, 1, -1]])
    return torch.cat([axes * 2**octave * 2 * math.pi for octave in range(octaves)], 1)


def unit_vectors(steps: Tensor) -> Tensor:
    """[..., 2]; a step of no length stays zero."""
    return steps * ((steps * steps).sum(-1, keepdim=True) + 1e-6).rsqrt()


def turns(bearings: Tensor, heading: Tensor) -> Tensor:
    """The cosine and the size of the sine from `heading` [batch, 2] to each of `bearings` [batch, n, 2].

    So what is learnt of one heading holds for all, and what is learnt of a left turn holds for a right one.
    """
    (x, y), ahead_x, ahead_y = bearings.unbind(2), heading[:, :1], heading[:, 1:]
    return torch.stack([x * ahead_x + y * ahead_y, (y * ahead_x - x * ahead_y).abs()], 2)


def kernels(bearings: Tensor, compass: Tensor) -> Tensor:
    """Four measures of how near each direction is to unit vectors [..., n, 2], as [..., 4 × n, DIRECTIONS]."""
    wide = product(bearings, compass)
    narrow, sharp = (wide * 5 - 5).exp(), (wide * 30 - 30).clamp(min=-20).exp()
    return torch.cat([wide, 2 * wide * wide - 1, narrow, 2 * sharp], -2)

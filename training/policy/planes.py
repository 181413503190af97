"""The global and local planes, drawn on the device from unit lists, and their convolutional encoders.

Each plane has two channels: how many of its units stand in a pixel, and the sum of their values.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.tables.samples import layout

PLANES = (*layout.PLANES, "bush", "wall")
PIXELS = (layout.GLOBAL_PIXELS, layout.LOCAL_PIXELS)
Layers = Sequence[tuple[int, int, int]]  # channels, kernel and stride


class Points(NamedTuple):
    """A unit list in one image. All are [batch, rows], whatever is in view, so that no shape depends on the data."""

    plane: Tensor
    pixel: Tensor  # pixels² where the row is empty or out of view
    value: Tensor


def points(units: Tensor) -> tuple[Points, Points]:
    """In the map and in the local view. `units` is int [batch, rows, 4], and the hero's own row is first."""
    plane, places, value = units[..., 0].long(), units[..., 1:3] / layout.SCALE, units[..., 3] / layout.SCALE

    def within(places: Tensor, pixels: int) -> Points:
        column, row = ((places + 1) * (pixels / 2)).clamp(0, pixels - 1).long().unbind(2)
        shown = (plane > 0) & (places.abs().amax(2) <= 1)
        return Points(plane, (row * pixels + column).where(shown, pixels**2), value)

    return within(places.clamp(-1, 1), PIXELS[0]), within((places - places[:, :1]) / layout.VIEW, PIXELS[1])


class SparseConvolution(nn.Module):
    """A convolution of planes that are never drawn: each unit adds its slices of the kernel to the output."""

    def __init__(self, planes: int, pixels: int, channels: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.pixels, self.kernel, self.stride = pixels, kernel, stride
        self.side = math.ceil(pixels / stride)
        self.before = (kernel - stride) // 2
        self.weight = nn.Parameter(torch.randn(planes * kernel**2, 2, channels) * 0.1)
        self.bias = nn.Parameter(torch.zeros(channels))
        # Along one axis, the outputs that each pixel reaches and the kernel's entry for each.
        padded = torch.arange(pixels)[:, None] + self.before
        cell = padded // stride - torch.arange(math.ceil(kernel / stride))
        tap = padded - cell * stride
        valid = (cell >= 0) & (cell < self.side) & (tap < kernel)
        outside = _across(valid.long(), 1) < 2
        cell, tap = _across(cell, self.side).masked_fill(outside, self.side**2), _across(tap, kernel) * ~outside
        # Each has one more row, for what is not drawn.
        self.cell = nn.Buffer(functional.pad(cell, (0, 0, 0, 1), value=self.side**2), persistent=False)
        self.tap = nn.Buffer(functional.pad(tap, (0, 0, 0, 1)), persistent=False)

    def forward(self, units: Points) -> Tensor:
        """[batch, side, side, channels]"""
        batch, cells = units.plane.shape[0], self.side**2 + 1  # one more, for what falls outside
        first = torch.arange(batch, device=units.plane.device)[:, None, None] * cells
        taps = functional.embedding(units.pixel, self.tap) + units.plane[..., None] * self.kernel**2
        present, valued = (self.weight[:, channel].index_select(0, taps.flatten()) for channel in range(2))
        added = present.addcmul(valued, units.value[..., None].expand_as(taps).reshape(-1, 1))
        sums = self.bias.expand(batch * cells, -1)
        sums = sums.index_add(0, (functional.embedding(units.pixel, self.cell) + first).flatten(), added)
        return sums.view(batch, cells, -1)[:, :-1].unflatten(1, (self.side, self.side))


def _across(values: Tensor, width: int) -> Tensor:
    """[pixels, n] along one axis to [pixels², n²] over both, as row × width + column."""
    return (values[:, None, :, None] * width + values[None, :, None, :]).flatten(2).flatten(0, 1)


class Convolution(nn.Conv2d):
    """Over [batch, side, side, channels]."""

    def forward(self, image: Tensor) -> Tensor:
        if self.kernel_size != self.stride:
            return super().forward(image.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        # Patches that do not overlap make one matrix product, several times faster than a convolution this small.
        patches = image.unflatten(2, (-1, self.stride[1])).unflatten(1, (-1, self.stride[0])).transpose(2, 3)
        return functional.linear(patches.flatten(3), self.weight.permute(0, 2, 3, 1).flatten(1), self.bias)


class ImageEncoder(nn.Module):
    def __init__(self, pixels: int, convolutions: Layers, code: int, planes: int = len(PLANES)) -> None:
        super().__init__()
        (channels, kernel, stride), *later = convolutions
        self.first = SparseConvolution(planes, pixels, channels, kernel, stride)
        side, layers = self.first.side, list[nn.Module]()
        for wider, kernel, stride in later:
            layers += [Convolution(channels, wider, kernel, stride, (kernel - stride) // 2), nn.ReLU()]
            channels, side = wider, side // stride
        self.layers = nn.Sequential(*layers)
        self.code = nn.Linear(channels * side**2, code)

    def forward(self, planes: Points) -> Tensor:
        return self.code(self.layers(self.first(planes).relu()).flatten(1)).relu()

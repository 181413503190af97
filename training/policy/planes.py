"""The global and local planes, drawn on the device from unit lists, and their convolutional encoders.

Each plane has two channels: how many of its units stand in a pixel, and the sum of their values.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.tables.samples import layout
from kingmaker.training.policy.sizes import Sizes

PLANES = (*layout.PLANES, "bush", "wall")


class Points(NamedTuple):
    """The units inside one image, for a whole batch. All are [points]."""

    sample: Tensor
    plane: Tensor
    pixel: Tensor
    value: Tensor


def points(units: Tensor, centre: Tensor | None, pixels: int) -> Points:
    """`units` is int [batch, rows, 4]. With a `centre` [batch, 1, 2] the image is the local view, else the map."""
    if centre is None:
        cells = ((units[..., 1:3] * (pixels / 2 / layout.SCALE)) + pixels / 2).clamp(0, pixels - 1)
        shown = units[..., 0] > 0
    else:
        cells = (units[..., 1:3] - centre) * (pixels / 2 / layout.SCALE / layout.VIEW) + pixels / 2
        inside = (cells >= 0) & (cells < pixels)
        shown = (units[..., 0] > 0) & inside[..., 0] & inside[..., 1]
    chosen = shown.flatten().nonzero()[:, 0]
    rows, cells = units.flatten(0, 1).index_select(0, chosen), cells.flatten(0, 1).index_select(0, chosen).long()
    return Points(
        chosen // units.shape[1], rows[:, 0].long(), cells[:, 1] * pixels + cells[:, 0], rows[:, 3] / layout.SCALE
    )


def draw(units: Points, batch: int, pixels: int, planes: int = len(PLANES)) -> Tensor:
    """Dense planes, [batch, 2 × planes, pixels, pixels]."""
    at = ((units.sample * planes + units.plane) * 2) * pixels**2 + units.pixel
    image = units.value.new_zeros(batch * planes * 2 * pixels**2)
    image.index_add_(0, torch.cat([at, at + pixels**2]), torch.cat([torch.ones_like(units.value), units.value]))
    return image.view(batch, planes * 2, pixels, pixels)


class SparseConvolution(nn.Module):
    """A convolution of planes that are never drawn: each unit adds its slices of the kernel to the output."""

    cell: Tensor
    tap: Tensor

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
        both = _across(valid.long(), 1) == 2
        self.register_buffer("cell", _across(cell, self.side).where(both, self.side**2), persistent=False)
        self.register_buffer("tap", _across(tap, kernel).where(both, 0), persistent=False)
        self.cells = self.side**2 + int(not both.all())  # with one more, for what falls off the edge

    def forward(self, units: Points, batch: int) -> Tensor:
        """[batch, side, side, channels]"""
        taps = self.tap.index_select(0, units.pixel) + (units.plane * self.kernel**2)[:, None]
        cells = self.cell.index_select(0, units.pixel) + (units.sample * self.cells)[:, None]
        values = units.value[:, None].expand_as(taps).reshape(-1, 1)
        present, valued = (self.weight[:, channel].index_select(0, taps.flatten()) for channel in range(2))
        sums, added = self.bias.expand(batch * self.cells, -1), present.addcmul(valued, values)
        if torch.jit.is_tracing():  # for ONNX, whose `index_add` would keep only one of the units in a cell
            sums = sums.scatter_add(0, cells.view(-1, 1).expand_as(added), added)
        else:
            sums = sums.index_add(0, cells.flatten(), added)
        return sums.view(batch, self.cells, -1)[:, : self.side**2].unflatten(1, (self.side, self.side))

    def dense(self, image: Tensor) -> Tensor:
        """The same output from drawn planes."""
        after = (self.side - 1) * self.stride + self.kernel - self.pixels - self.before
        weight = self.weight.unflatten(0, (-1, self.kernel, self.kernel)).permute(4, 0, 3, 1, 2).flatten(1, 2)
        image = functional.pad(image, (self.before, after) * 2) if self.before or after else image
        return functional.conv2d(image, weight, self.bias, self.stride).permute(0, 2, 3, 1)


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
    def __init__(self, pixels: int, sizes: Sizes, planes: int = len(PLANES)) -> None:
        super().__init__()
        (channels, kernel, stride), *later = sizes.convolutions
        self.first = SparseConvolution(planes, pixels, channels, kernel, stride)
        side, layers = self.first.side, list[nn.Module]()
        for wider, kernel, stride in later:
            layers += [Convolution(channels, wider, kernel, stride, (kernel - stride) // 2), nn.ReLU()]
            channels, side = wider, side // stride
        self.layers = nn.Sequential(*layers)
        self.code = nn.Linear(channels * side**2, sizes.image)

    def forward(self, planes: Points | Tensor, batch: int) -> tuple[Tensor, Tensor]:
        """The first feature map, [batch, side, side, channels], and the encoding, [batch, image]."""
        features = (self.first.dense(planes) if isinstance(planes, Tensor) else self.first(planes, batch)).relu()
        return features, self.code(self.layers(features).flatten(1))

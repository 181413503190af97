"""The global and local planes, drawn on the device from unit lists, and their convolutional encoders.

Each plane has two channels: how many of its units stand in a pixel, and the sum of their values.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.tables.samples import layout
from kingmaker.training.policy.frozen.spec import Sizes

PLANES = (*layout.PLANES, "bush", "wall")


def _across(values: Tensor, width: int) -> Tensor:
    """[pixels, n] along one axis to [pixels², n²] over both, as row × width + column."""
    return (values[:, None, :, None] * width + values[None, :, None, :]).flatten(2).flatten(0, 1)


class SparseConvolution(nn.Module):
    """A convolution of planes that are never drawn: each unit adds its slices of the kernel to the output."""

    def __init__(self, planes: int, pixels: int, channels: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.pixels, self.kernel = pixels, kernel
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
        self.cell = nn.Buffer(_across(cell, self.side).where(both, self.side**2), persistent=False)
        self.tap = nn.Buffer(_across(tap, kernel).where(both, 0), persistent=False)

    def forward(self, units: Tensor, local: bool) -> Tensor:
        """[batch, side, side, channels], from unit lists [batch, rows, 4]."""
        pixels, batch = self.pixels, units.shape[0]
        if local:
            places = (units[..., 1:3] - units[:, :1, 1:3]) * (pixels / 2 / layout.SCALE / layout.VIEW) + pixels / 2
        else:
            places = (units[..., 1:3] * (pixels / 2 / layout.SCALE) + pixels / 2).clamp(0, pixels - 1)
        shown = (units[..., 0] > 0) & ((places >= 0) & (places < pixels)).all(2)
        column, row = places.clamp(0, pixels - 1).long().unbind(2)
        pixel = row * pixels + column
        taps = self.tap[pixel] + (units[..., :1].long() * self.kernel**2)  # [batch, rows, taps]
        present, valued = (functional.embedding(taps, self.weight[:, channel]) for channel in range(2))
        added = present.addcmul(valued, units[..., 3, None, None] / layout.SCALE).flatten(1, 2)
        cells = self.cell[pixel].where(shown[..., None], self.side**2).flatten(1)  # one more, for what is not drawn
        sums = self.bias.expand(batch, self.side**2 + 1, -1).scatter_add(1, cells[..., None].expand_as(added), added)
        return sums[:, :-1].unflatten(1, (self.side, self.side))


class Convolution(nn.Conv2d):
    """Over [batch, side, side, channels]."""

    def forward(self, image: Tensor) -> Tensor:
        if self.kernel_size != self.stride:
            return super().forward(image.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        # Patches that do not overlap make one matrix product, several times faster than a convolution this small.
        patches = image.unflatten(2, (-1, self.stride[1])).unflatten(1, (-1, self.stride[0])).transpose(2, 3)
        return functional.linear(patches.flatten(3), self.weight.permute(0, 2, 3, 1).flatten(1), self.bias)


class ImageEncoder(nn.Module):
    def __init__(self, pixels: int, sizes: Sizes) -> None:
        super().__init__()
        (channels, kernel, stride), *later = sizes.convolutions
        self.first = SparseConvolution(len(PLANES), pixels, channels, kernel, stride)
        side, layers = self.first.side, list[nn.Module]()
        for wider, kernel, stride in later:
            layers += [Convolution(channels, wider, kernel, stride, (kernel - stride) // 2), nn.ReLU()]
            channels, side = wider, side // stride
        self.layers = nn.Sequential(*layers)
        self.code = nn.Linear(channels * side**2, sizes.image)

    def forward(self, units: Tensor, local: bool) -> tuple[Tensor, Tensor]:
        """The first feature map, [batch, side, side, channels], and the encoding, [batch, image]."""
        features = self.first(units, local).relu()
        return features, self.code(self.layers(features).flatten(1))

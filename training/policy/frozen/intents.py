"""The convolutional intent heads, which score the cells of a grid."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.tables.samples.layout import PLACE_MARKS

WIDTHS = (0.6, 1.5, 4.0)  # of the kernels, in cells
STEPS = 4  # positions told apart within a cell


class Marks(NamedTuple):
    places: Tensor  # [batch, marks, 2], from -1 to 1 over the grid
    present: Tensor  # [batch, marks]


class IntentHead(nn.Module):
    """It convolves the marks' planes with wide kernels whose gains depend on a code, and adds a low-rank map.

    So a cell is scored by where it lies from the hero, its path and its last fights, which needs far less data than a
    dense layer.
    """

    def __init__(self, cells: int, code: int, rank: int) -> None:
        super().__init__()
        self.cells = cells
        self.parts = (len(PLACE_MARKS) * len(WIDTHS), rank)
        self.gains = nn.Linear(code, sum(self.parts))
        self.maps = nn.Linear(rank, cells**2)
        distances = (torch.arange(cells * STEPS)[:, None, None] + 0.5) / STEPS - (torch.arange(cells) + 0.5)
        kernels = (-0.5 * (distances / torch.tensor(WIDTHS)[:, None]) ** 2).exp()
        # Far tails are cut to zero, since multiplying them gives denormal floats, which a CPU is slow at.
        self.kernels = nn.Buffer(kernels.where(kernels > 1e-4, 0).flatten(1), persistent=False)

    def forward(self, code: Tensor, marks: Marks) -> Tensor:
        """Logits [batch, cells²]."""
        gains, mix = self.gains(code).split(self.parts, 1)
        steps = ((marks.places + 1) * (self.cells * STEPS / 2)).clamp(0, self.cells * STEPS - 1).long()
        columns = functional.embedding(steps[..., 0], self.kernels)  # [batch, marks, widths × cells]
        rows = functional.embedding(steps[..., 1], self.kernels)
        gains = (gains.unflatten(1, (-1, len(WIDTHS))) * marks.present[..., None]).flatten(1)  # [batch, marks × widths]
        rows = rows.view(code.shape[0], self.parts[0], self.cells) * gains[..., None]
        return (rows.transpose(1, 2) @ columns.view_as(rows)).flatten(1) + self.maps(mix)


class UnitScores(nn.Module):
    """Scores for the same cells by what stands in them: a 1 × 1 convolution whose kernel depends on a code."""

    def __init__(self, cells: int, code: int, side: int, channels: int) -> None:
        super().__init__()
        self.kernel = nn.Linear(code, channels)
        resize = functional.interpolate(torch.eye(side)[None], cells, mode="linear")[0]
        self.resize = nn.Buffer(resize, persistent=False)

    def forward(self, code: Tensor, features: Tensor) -> Tensor:
        scores = (features * self.kernel(code)[:, None, None]).sum(3)  # [batch, side, side]
        return ((scores @ self.resize).transpose(1, 2) @ self.resize).transpose(1, 2).flatten(1)

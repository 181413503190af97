"""An intent head: scores for the cells of a grid, from the image encodings alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.samples.layout import PLACE_MARKS

WIDTHS = (0.6, 1.5, 4.0)  # of the kernels, in cells
STEPS = 4  # positions told apart within a cell


class IntentHead(nn.Module):
    """Its main term convolves the marks' planes with wide kernels whose gains depend on the encodings.

    So a cell is scored by where it lies from the hero, its path and its last fights, which needs far less data than a
    dense layer. A 1 × 1 convolution of the feature map and a low-rank map of the grid itself are added.
    """

    kernels: Tensor
    resize: Tensor

    def __init__(self, cells: int, code: int, rank: int, side: int, channels: int) -> None:
        super().__init__()
        self.cells = cells
        self.parts = (len(PLACE_MARKS) * len(WIDTHS), channels, rank)
        self.gains = nn.Linear(code, sum(self.parts))
        self.maps = nn.Linear(rank, cells**2)
        nn.init.normal_(self.maps.weight, std=0.01)
        distances = (torch.arange(cells * STEPS)[:, None, None] + 0.5) / STEPS - (torch.arange(cells) + 0.5)
        kernels = (-0.5 * (distances / torch.tensor(WIDTHS)[:, None]) ** 2).exp()
        # Far tails are cut to zero, since multiplying them gives denormal floats, which a CPU is slow at.
        self.register_buffer("kernels", kernels.where(kernels > 1e-4, 0), persistent=False)
        self.register_buffer(
            "resize", functional.interpolate(torch.eye(side)[None], cells, mode="linear")[0], persistent=False
        )

    def forward(self, code: Tensor, features: Tensor, marks: Tensor, present: Tensor) -> Tensor:
        """`marks` is [batch, marks, 2], from -1 to 1 over the grid. Returns logits [batch, cells²]."""
        gains, query, mix = self.gains(code).split(self.parts, 1)
        steps = ((marks + 1) * (self.cells * STEPS / 2)).clamp(0, self.cells * STEPS - 1).long()
        columns, rows = (functional.embedding(steps[..., axis], self.kernels.flatten(1)) for axis in range(2))
        gains = (gains.unflatten(1, (-1, len(WIDTHS))) * present[..., None]).flatten(1)
        rows = rows.view(code.shape[0], -1, self.cells) * gains[..., None]
        near_marks = rows.transpose(1, 2) @ columns.view_as(rows)
        scores = (features * query[:, None, None]).sum(3)
        on_units = ((scores @ self.resize).transpose(1, 2) @ self.resize).transpose(1, 2)
        return (near_marks + on_units).flatten(1) + self.maps(mix)

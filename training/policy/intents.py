"""The default network's intent heads, which score the cells of a grid by where they lie from the hero and its marks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.tables.samples.layout import PLACE_MARKS
from kingmaker.training.policy.geometry import product

# The components: one at each mark, and more at the hero. These are their starting spreads, as logarithms of cells.
SPREADS = (0.0,) * len(PLACE_MARKS) + (-2.0, -1.0, 0.0, 1.5)
WIDTHS = (0.6, 1.5, 4.0)  # of the kernels at each mark, in cells
STEPS, RANK = 4, 2  # places told apart within a cell; maps


class IntentHead(nn.Module):
    """A mixture of logistic distributions, times kernels at the marks and a low-rank map.

    The code sets each component's weight and spread, and shifts it freely and along the hero's heading. It also
    sets the gains of the kernels. This needs far less data than a dense layer over the cells.
    """

    def __init__(self, cells: int, code: int) -> None:
        super().__init__()
        self.cells = cells
        self.parts = [5 * len(SPREADS), len(PLACE_MARKS) * len(WIDTHS), RANK]
        self.readout, self.maps = nn.Linear(code, sum(self.parts)), nn.Linear(RANK, cells**2)
        self.readout.weight.data *= 0.3
        nn.init.normal_(self.maps.weight, std=0.01)
        nn.init.zeros_(self.maps.bias)
        marks = torch.arange(len(SPREADS))
        self.mark = nn.Buffer(marks * (marks < len(PLACE_MARKS)), persistent=False)
        self.spreads = nn.Buffer(torch.tensor(SPREADS), persistent=False)
        # The outer cells take the tails, as the labels are clamped.
        self.edges = nn.Buffer(torch.tensor([-1e4, *range(1, cells), 1e4]), persistent=False)
        distances = (torch.arange(cells * STEPS + 1)[:, None, None] + 0.5) / STEPS - (torch.arange(cells) + 0.5)
        kernels = (-0.5 * (distances / torch.tensor(WIDTHS)[:, None]) ** 2).exp()
        self.kernels = nn.Buffer(kernels.where(kernels > 1e-4, 0).flatten(1), persistent=False)

    def forward(self, code: Tensor, places: Tensor, present: Tensor, heading: Tensor) -> Tensor:
        """Logits [batch, cells²]. The marks' `places` are [batch, marks, 2], from -1 to 1 over the grid."""
        mixture, gains, mix = self.readout(code).float().split(self.parts, 1)
        weight, spread, ahead, shift = mixture.unflatten(1, (-1, 5)).split([1, 1, 1, 2], 2)
        spread = (spread + self.spreads[:, None]).clamp(-3.5, 3.0).exp()  # [batch, components, 1]
        anchors = ((places.index_select(1, self.mark) + 1) * (self.cells / 2)).clamp(0, self.cells)
        centres = anchors + spread * (ahead * heading[:, None] + shift)  # [batch, components, 2]
        below = functional.sigmoid(((self.edges - centres[..., None]) / spread[..., None]).clamp(-20, 20))
        columns, rows = (below[..., 1:] - below[..., :-1]).unbind(2)  # each [batch, components, cells]
        shares = (weight - 30 * ~present.index_select(1, self.mark)[..., None]).softmax(1)
        chances = product((rows * shares).transpose(1, 2), columns).flatten(1)
        steps = (anchors[:, : len(PLACE_MARKS)] * STEPS).long()
        columns, rows = (
            functional.embedding(each, self.kernels).view(code.shape[0], -1, self.cells) for each in steps.unbind(2)
        )
        gains = (gains.unflatten(1, (-1, len(WIDTHS))) * present[..., None]).flatten(1)  # [batch, marks × widths]
        nearness = product((rows * gains[..., None]).transpose(1, 2), columns).flatten(1)
        return (chances + 1e-5).log() + nearness + self.maps(mix)

"""The default network's encoders: of single numbers, of the hero's recent ticks, and of the units around it."""

import torch
from torch import Tensor, nn

from kingmaker.pipelines.tables.samples.layout import BODY, HERO_FEATURES, HEROES, LAGS_MS, NEARBY, OWN_FEATURES
from kingmaker.training.policy.geometry import turns
from kingmaker.training.policy.heads import IMPOSSIBLE, PRESENT, TOWARDS
from kingmaker.training.policy.inputs import Seen

BODIES = HEROES + len(NEARBY)
# The nearest team-mate, enemy, and unit of each other sort.
NEAREST = (1, HEROES // 2, *(HEROES + NEARBY.index(sort) for sort in dict.fromkeys(NEARBY)))
FIRST_TICK = OWN_FEATURES.index("heading_x_0")


class NumericEmbedding(nn.Module):
    """Piecewise-linear embeddings (Gorishniy et al., arXiv 2203.05556): each number is cut at its quantiles."""

    def __init__(self, pieces: int, width: int) -> None:
        super().__init__()
        self.feature = nn.Buffer(torch.zeros(pieces, dtype=torch.long))
        self.low = nn.Buffer(torch.zeros(pieces))
        self.slope = nn.Buffer(torch.zeros(pieces))
        self.embedding = nn.Linear(pieces, width, bias=False)

    def fit(self, numbers: Tensor) -> None:
        """As finely as the pieces allow. A flag takes one piece, and a constant none."""
        ordered = numbers.sort(0).values
        for cuts in range(32, 0, -1):
            edges = ordered[torch.linspace(0, len(ordered) - 1, cuts + 1).long()]  # [cuts + 1, features]
            piece, feature = (edges[1:] > edges[:-1]).nonzero().unbind(1)
            if len(piece) <= len(self.feature):
                break
        self.feature[: len(piece)], self.low[: len(piece)] = feature, edges[piece, feature]
        self.slope[: len(piece)] = 1 / edges.diff(dim=0)[piece, feature].clamp(min=2e-3)

    def forward(self, numbers: Tensor) -> Tensor:
        pieces = numbers.T.contiguous().index_select(0, self.feature)  # [pieces, batch]: whole rows gather faster
        pieces = pieces.sub_(self.low[:, None]).mul_(self.slope[:, None]).clamp_(0, 1)
        return self.embedding(pieces.sub_((self.slope[:, None] > 0) / 2).T)


class RecentTicks(nn.Module):
    """The hero's ticks at each of `LAGS_MS`: its course since, relative to its heading, its pace and its wounds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoding = nn.Linear(4 * len(LAGS_MS), width)

    def forward(self, own: Tensor, heading: Tensor) -> Tensor:
        ticks = own[:, FIRST_TICK : FIRST_TICK + 4 * len(LAGS_MS)].unflatten(1, (-1, 4))
        return self.encoding(torch.cat([turns(ticks[..., :2], heading), ticks[..., 2:]], 2).flatten(1)).relu()


class UnitAttention(nn.Module):
    """Each hero and nearby unit becomes a key, which the hero's own state attends to and the target heads point at."""

    def __init__(self, heroes: int, key: int, query: int, heads: int = 4) -> None:
        super().__init__()
        self.hero_embedding = nn.Embedding.from_pretrained(torch.randn(heroes + 1, key) * 0.02, freeze=False)
        self.heroes, self.nearby = nn.Linear(len(HERO_FEATURES) + 2, key), nn.Linear(len(BODY) + 2, key)
        self.slots = nn.Parameter(torch.randn(BODIES, key) * 0.1)
        self.queries = nn.Linear(query, heads * key)

    def keys(self, seen: Seen, heading: Tensor) -> Tensor:
        """[batch, BODIES, key]"""
        angles = turns(seen.bodies[..., TOWARDS : TOWARDS + 2], heading)
        heroes = self.heroes(torch.cat([seen.heroes, angles[:, :HEROES]], 2)) + self.hero_embedding(seen.ids)
        nearby = self.nearby(torch.cat([seen.bodies[:, HEROES:], angles[:, HEROES:]], 2))
        return (torch.cat([heroes, nearby], 1) + self.slots).relu()

    def forward(self, query: Tensor, keys: Tensor, bodies: Tensor) -> Tensor:
        """[batch, heads × key]"""
        scores = self.queries(query).unflatten(1, (-1, keys.shape[2])) @ keys.transpose(1, 2)
        return (scores.masked_fill(bodies[:, None, :, PRESENT] == 0, IMPOSSIBLE).softmax(2) @ keys).flatten(1)

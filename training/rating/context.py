"""The default rating: a sum of four terms, each judged against what the hero is expected to do in that season."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.model import Batch
from training.rating.features import TERMS, features
from training.rating.inputs import CONTEXT, ROLES

HERO_WIDTH, SEASON_WIDTH = 16, 8
DRIFT = 0.3  # the size of a step between seasons, relative to a hero's own vector
SHRINKAGE = 3e-4  # of the hero and season vectors
THINNED = 0.25  # the share of training rows that lose some of their context, as scoreboards have

# Context that goes missing together: the duration, the result, the team's counts, its amounts, and the enemy.
_LOST_WITH = [
    {"minutes": 0, "won": 1}.get(name, 4 if "enemy" in name else 2 + (at > 4)) for at, name in enumerate(CONTEXT)
]


class ContextNetwork(nn.Module):
    """One small network per term and member, run as one batched product. A term sees only its own indicators."""

    groups = TERMS
    centre: Tensor
    spread: Tensor
    low: Tensor
    high: Tensor
    rating: Tensor  # the training ratings' mean and standard deviation
    sees: Tensor

    def __init__(self, heroes: int, seasons: int, width: int, members: int) -> None:
        super().__init__()
        sizes = [len(each) for each in features(torch.ones(1, 7), torch.ones(1, len(CONTEXT)))]
        owner = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
        shared = len(CONTEXT) + HERO_WIDTH + SEASON_WIDTH
        sees = (owner == torch.arange(len(TERMS))[:, None]) | (owner == len(TERMS))
        self.register_buffer("sees", functional.pad(sees.float(), (0, shared), value=1).repeat(members, 1)[..., None])
        for name in ("centre", "spread", "low", "high"):
            self.register_buffer(name, torch.zeros(len(owner)))
        self.register_buffer("rating", torch.zeros(2))

        self.hero = nn.Parameter(0.1 * torch.randn(heroes + 1, 1, HERO_WIDTH))
        self.role = nn.Parameter(torch.zeros(len(ROLES) + 1, HERO_WIDTH))
        # Steps from one season to the next, so that a season with few games of a hero borrows from its neighbours.
        self.hero_steps = nn.Parameter(torch.zeros(heroes + 1, seasons, HERO_WIDTH))
        self.season_steps = nn.Parameter(torch.zeros(seasons, SEASON_WIDTH))
        shapes = ((len(owner) + shared, width), (width, width), (width, 1 + HERO_WIDTH))
        blocks = members * len(TERMS)
        self.weights = nn.ParameterList((2 * torch.rand(blocks, *each) - 1) / each[0] ** 0.5 for each in shapes)
        self.biases = nn.ParameterList(torch.zeros(blocks, 1, each[1]) for each in shapes)

    def fit_scales(self, batch: Batch) -> None:
        raw = _stacked(batch)
        self.centre = raw.nanmean(0).nan_to_num()
        self.spread = (raw - self.centre).square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-6)
        self.low, self.high = (pick(self._standard(raw), 0) for pick in (torch.amin, torch.amax))
        self.rating = torch.stack([batch["rating"].mean(), batch["rating"].std()]).float()

    def forward(self, batch: Batch) -> Tensor:
        """Each member's terms, [members, lines, TERMS]. Features stop at the range seen in training."""
        vectors = (self.hero + DRIFT * self.hero_steps.cumsum(1)).flatten(0, 1)
        hero = functional.embedding(batch["hero"] * len(self.season_steps) + batch["season"], vectors)
        hero = hero + functional.embedding(batch["role"], self.role)
        season = functional.embedding(batch["season"], DRIFT * self.season_steps.cumsum(0))
        unknown = batch["context"].isnan().float()
        seen = torch.cat([self._standard(_stacked(batch)).clamp(self.low, self.high), unknown, hero, season], 1)
        hidden = functional.silu(seen @ (self.weights[0] * self.sees) + self.biases[0])
        hidden = functional.silu(hidden @ self.weights[1] + self.biases[1])
        out = hidden @ self.weights[2] + self.biases[2]
        terms = out[..., 0] + (out[..., 1:] * hero).sum(-1)
        return self.rating[0] / len(TERMS) + self.rating[1] * terms.view(-1, len(TERMS), len(seen)).transpose(1, 2)

    def vectors(self) -> list[nn.Parameter]:
        return [self.hero, self.role, self.hero_steps, self.season_steps]

    def penalty(self) -> Tensor:
        return SHRINKAGE * torch.stack([each.square().sum() for each in self.vectors()]).sum()

    def _standard(self, raw: Tensor) -> Tensor:
        return ((raw - self.centre) / self.spread).nan_to_num(0)


def thinned(batch: Batch) -> Batch:
    """Some rows without parts of their context, so that the one network also rates bare scoreboards and new heroes."""
    draws = torch.rand(len(batch["box"]), 9, device=batch["box"].device)
    lost = (draws[:, 2:] < 2 * draws[:, 1:2]) & (draws[:, :1] < THINNED)  # half of those rows lose nearly all
    lost[:, 3:5] |= lost[:, 2:3]
    lost[:, 5] &= draws[:, 7] < 0.5
    return batch | {
        "context": batch["context"].masked_fill(lost[:, _LOST_WITH], torch.nan),
        "hero": batch["hero"].masked_fill(lost[:, 5], 0),
        "role": batch["role"].masked_fill(lost[:, 6], 0),
    }


def _stacked(batch: Batch) -> Tensor:
    return torch.stack([each for term in features(batch["box"].float(), batch["context"].float()) for each in term], 1)

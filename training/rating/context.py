"""The default rating: a sum of four terms, each judged against what the hero is expected to do in that season."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.training.engine.model import Batch
from kingmaker.training.rating.features import AMOUNTS, CONTEXT, ROLES, TERMS, features

HERO_WIDTH, SEASON_WIDTH = 16, 8
SHRINKAGE = 3e-4  # of the hero and season vectors
THINNED = 0.25  # the share of training rows that lose some of their context, as scoreboards have

_PARTS = ("minutes", "won", "team", "enemy", "amounts", "hero", "role", "season")


class ContextNetwork(nn.Module):
    """One small network per term, run as one batched product. A term sees only its own indicators."""

    groups = TERMS
    centre: Tensor
    spread: Tensor
    low: Tensor
    high: Tensor
    rating: Tensor  # the training ratings' mean and standard deviation
    sees: Tensor
    drift: Tensor  # [seasons, 1]: the likely size of the step into each season, relative to a hero's own vector

    def __init__(self, heroes: int, seasons: int, width: int) -> None:
        super().__init__()
        sizes = [len(each) for each in features(torch.ones(1, 7), torch.ones(1, len(CONTEXT)))]
        owner = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
        shared = len(CONTEXT) + HERO_WIDTH + SEASON_WIDTH
        sees = (owner == torch.arange(len(TERMS))[:, None]) | (owner == len(TERMS))
        self.register_buffer("sees", functional.pad(sees.float(), (0, shared), value=1)[..., None])
        for name in ("centre", "spread", "low", "high"):
            self.register_buffer(name, torch.zeros(len(owner)))
        self.register_buffer("rating", torch.zeros(2))
        self.register_buffer("drift", torch.zeros(seasons, 1))

        self.hero = nn.Parameter(0.1 * torch.randn(heroes + 1, 1, HERO_WIDTH))
        self.role = nn.Parameter(torch.zeros(len(ROLES) + 1, HERO_WIDTH))
        # Steps from one season to the next, so that a season with few games of a hero borrows from its neighbours.
        self.hero_steps = nn.Parameter(torch.zeros(heroes + 1, seasons, HERO_WIDTH))
        self.season_steps = nn.Parameter(torch.zeros(seasons, SEASON_WIDTH))
        shapes = ((len(owner) + shared, width), (width, width), (width, 1 + HERO_WIDTH))
        self.weights = nn.ParameterList((2 * torch.rand(len(TERMS), *each) - 1) / each[0] ** 0.5 for each in shapes)
        self.biases = nn.ParameterList(torch.zeros(len(TERMS), 1, each[1]) for each in shapes)

    def fit_scales(self, batch: Batch) -> None:
        raw = _stacked(batch)
        self.centre = raw.nanmean(0).nan_to_num()
        self.spread = (raw - self.centre).square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-6)
        self.low, self.high = (pick(self._standard(raw), 0) for pick in (torch.amin, torch.amax))
        self.rating = torch.stack([batch["rating"].mean(), batch["rating"].std()]).float()

    def forward(self, batch: Batch) -> Tensor:
        """[lines, TERMS]. Features stop at the range seen in training."""
        vectors = self.hero + self._by_season(self.hero_steps)  # [heroes + 1, seasons + 1, HERO_WIDTH]
        hero = functional.embedding(batch["hero"] * vectors.shape[1] + batch["season"], vectors.flatten(0, 1))
        hero = hero + functional.embedding(batch["role"], self.role)
        season = functional.embedding(batch["season"], self._by_season(self.season_steps))
        unknown = batch["context"].isnan().float()
        standard = self._standard(_stacked(batch)).clamp(self.low, self.high)  # [lines, features]
        inputs = torch.cat([standard, unknown, hero, season], 1)
        hidden = functional.silu(inputs @ (self.weights[0] * self.sees) + self.biases[0])  # [TERMS, lines, width]
        hidden = functional.silu(hidden @ self.weights[1] + self.biases[1])
        out = hidden @ self.weights[2] + self.biases[2]  # [TERMS, lines, 1 + HERO_WIDTH]
        terms = out[..., 0] + (out[..., 1:] * hero).sum(-1)
        return self.rating[0] / len(TERMS) + self.rating[1] * terms.T

    def vectors(self) -> list[nn.Parameter]:
        return [self.hero, self.role, self.hero_steps, self.season_steps]

    def penalty(self) -> Tensor:
        return SHRINKAGE * torch.stack([each.square().sum() for each in self.vectors()]).sum()

    def _by_season(self, steps: Tensor) -> Tensor:
        """Where the steps lead. First comes the unknown season, which is the average of all."""
        reached = (self.drift * steps).cumsum(-2)
        return torch.cat([reached.mean(-2, keepdim=True), reached], -2)

    def _standard(self, raw: Tensor) -> Tensor:
        return ((raw - self.centre) / self.spread).nan_to_num(0)


def thinned(batch: Batch) -> Batch:
    """Some rows without parts of their context, so that the one network also rates bare scoreboards and new heroes."""
    draws = torch.rand(len(batch["box"]), 2 + len(_PARTS), device=batch["box"].device)
    losing = (draws[:, 2:] < 2 * draws[:, 1:2]) & (draws[:, :1] < THINNED)  # half of those rows lose every part
    lost = dict(zip(_PARTS, losing.unbind(1), strict=True))
    lost["amounts"] = lost["amounts"] | lost["team"]
    lost["enemy"] = lost["enemy"] | lost["team"]
    # The hero and the team-mates are what a bare scoreboard most often does have.
    lost["hero"] = lost["hero"] & (torch.rand_like(draws[:, 0]) < 0.5)
    lost["team"] = lost["team"] & (torch.rand_like(draws[:, 0]) < 0.7)
    unknown = torch.stack([_is_lost(name, lost) for name in CONTEXT], 1)
    indices = {name: batch[name].masked_fill(lost[name], 0) for name in ("hero", "role", "season")}
    return batch | indices | {"context": batch["context"].masked_fill(unknown, torch.nan)}


def _is_lost(name: str, lost: dict[str, Tensor]) -> Tensor:
    part, _, total = name.partition("_")
    return lost[part] | lost["amounts"] if total in AMOUNTS else lost[part]


def _stacked(batch: Batch) -> Tensor:
    return torch.stack([each for term in features(batch["box"].float(), batch["context"].float()) for each in term], 1)

"""The default preset: each group's evidence in log-odds, weighted by game time, and added up.

Its parameters are in units of their prior's standard deviation. The priors count for a fixed amount of evidence, so a
few matches give little more than the starter, and a million override them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kingmaker.pipelines.match.model import Array
from kingmaker.training.engine.model import Batch
from kingmaker.training.joint.features import ANCHORS, GameState, read_anchors, read_signals, signal_named
from kingmaker.training.joint.hero_statistics import PHASES, SHARES, STATISTICS, read_shares
from kingmaker.training.joint.spec import LATEST, Forecast, JointSpec

KNOTS = 15  # weights run straight between these many times
SIDE_SPREAD = 0.12
TREND_SPREADS = (1.0, 1.0, 0.35)  # of a weight's level, slope and bend over time, times its signal's own spread
# A hero's worth has a level, a slope over time and an early part, times `hero_spread`; then a slope on each share.
WORTH_SPREADS = (1.3, 3.2, 1.4)
SHARE_SPREADS = (0.025, 0.018, 0.04)
# Of what one standard deviation of a hero statistic adds to each of those.
STYLE_SPREADS = (0.014, 0.014, 0.01, 0.008, 0.008, 0.008)
PAIR_UNIT = 0.1
TEAM_FADE = 0.4  # as a match goes on, what team form does shows in the other groups
SIGN = (1.0,) * 5 + (-1.0,) * 5


class HeroEmbeddings(NamedTuple):
    """What the heroes are worth, each table with the average hero, all zeros, as row 0."""

    worth: Tensor  # [tables, heroes + 1, time parts + shares]
    allies: Tensor  # [heroes + 1, embedding]
    enemies: Tensor


class Additive(nn.Module):
    """Takes `time`, `freshness`, `known` and `table` [n], `signals` [n, signals], `anchors` [n, 2 × ANCHORS],
    `heroes` [n, 10] and `shares` [n, 10, shares].

    A model that knows teams also takes `Teams.inputs`.
    """

    pair_fade = 0.0
    spreads: Tensor
    centre: Tensor
    implied: Tensor
    anchor_members: Tensor
    rising: Tensor
    members: Tensor
    is_gold: Tensor
    worth_spreads: Tensor
    style_spreads: Tensor
    popularity: Tensor
    temperature: Tensor
    signature: Tensor
    sign: Tensor

    def __init__(self, spec: JointSpec) -> None:
        super().__init__()
        signals, rows = [signal_named(name) for name in spec.signals], len(spec.heroes) + 1
        self.groups = spec.groups
        self.side = nn.Parameter(torch.zeros(len(TREND_SPREADS)))
        self.trends = nn.Parameter(torch.zeros(len(TREND_SPREADS), len(signals)))
        self.own_worth = nn.Parameter(torch.zeros(rows, len(WORTH_SPREADS) + len(SHARES)))
        # The win rate is left out: a hero's own worth is fitted to the same results, with the rest accounted for.
        self.style = nn.Parameter(torch.zeros(PHASES * (len(STATISTICS) - 1), self.own_worth.shape[1]))
        self.allies, self.enemies = (nn.Parameter(0.3 * torch.randn(rows, spec.embedding)) for _ in range(2))
        self.strengths = nn.Parameter(torch.zeros(spec.teams.shape)) if spec.teams.names else None
        saved = {
            "spreads": torch.tensor(TREND_SPREADS)[:, None] * torch.tensor([signal.spread for signal in signals]),
            "centre": torch.zeros_like(self.trends.data),  # of the weights' priors
            # For each set of known anchors, every signal's regression on them.
            "implied": torch.zeros(2 ** len(ANCHORS), 2 * len(ANCHORS), len(signals)),
            "rising": torch.tensor([signal.rising for signal in signals], dtype=torch.bool),
            "worth_spreads": torch.tensor([*(spec.hero_spread * each for each in WORTH_SPREADS), *SHARE_SPREADS]),
            "style_spreads": torch.tensor(STYLE_SPREADS),
            "popularity": torch.zeros(rows),  # each hero's share of the picks
            "temperature": torch.ones(()),
        }
        derived = {
            "members": _members(spec.signals, spec.groups),
            "anchor_members": _members(ANCHORS, spec.groups),
            "is_gold": torch.tensor([float(name == ANCHORS[0]) for name in spec.signals]),
            "signature": torch.tensor([1.0, -1.0]).repeat_interleave(spec.embedding // 2),
            "sign": torch.tensor(SIGN),
        }
        for name, values in (saved | derived).items():
            self.register_buffer(name, values, persistent=name in saved)

    @classmethod
    def inputs(cls, state: GameState) -> dict[str, Array]:
        spec, (anchors, known) = state.spec, read_anchors(state)
        return {
            "time": state.time,
            "signals": read_signals(state, spec.signals),
            "anchors": anchors,
            "known": known,
            "freshness": spec.freshness(state.arrays.column("epoch_day")),
            "shares": read_shares(state) / np.array(spec.share_spreads, np.float32),
            **(spec.teams.inputs(state.arrays) if spec.teams.names else {}),
        }

    def forward(self, batch: Batch, statistics: Tensor) -> Forecast:
        time, gain = batch["time"].clamp(0, LATEST), self.gain(batch)  # [n]
        weights, signals = self.weights(time), batch["signals"]  # [n, signals]
        by_signals = (signals.nan_to_num() * weights) @ self.members  # [n, groups]
        by_anchors = self._inherited(batch, weights * signals.isnan(), time) @ self.anchor_members
        roles = self.roles(batch, time, self.embeddings(statistics))
        by_role = torch.stack([roles.get(group, torch.zeros_like(time)) for group in self.groups], 1)
        contributions = (by_signals + by_anchors + by_role) * gain[:, None]
        side_bias = trend(time) @ self.side * SIDE_SPREAD * gain
        return Forecast(side_bias + contributions.sum(1), side_bias, contributions)

    def _inherited(self, batch: Batch, orphaned: Tensor, time: Tensor) -> Tensor:
        """The weights of the signals that a frame lacks pass to the anchors that it has, as far as those imply them.

        So a lead in gold alone counts for all that usually comes with it. Gives log-odds, [n, ANCHORS].
        """
        every = (orphaned @ self.implied.flatten(0, 1).T).unflatten(1, self.implied.shape[:2])  # [n, sets, 2 × ANCHORS]
        level, slope = every.take_along_dim(batch["known"][:, None, None], 1)[:, 0].chunk(2, 1)
        return (level + slope * time[:, None]).relu() * batch["anchors"][:, : len(ANCHORS)]

    def weights(self, time: Tensor) -> Tensor:
        """[n, signals]"""
        knots = torch.linspace(0, LATEST, KNOTS, device=time.device)
        free = trend(knots) @ (self.centre + self.trends * self.spreads)
        # What another signal is given, the gold lead gives up as far as it implies that one. So the starter's weight
        # stays the best guess of what a lead is worth in all, however that is shared out.
        level, slope = self.implied[1, :: len(ANCHORS)]
        shared = (self._bounded(free) * (level + slope * knots[:, None])) @ (1 - self.is_gold)  # [KNOTS]
        nearness = (1 - (time[:, None] - knots).abs() * ((KNOTS - 1) / LATEST)).relu()  # [n, KNOTS]
        return nearness @ self._bounded(free - shared[:, None] * self.is_gold)

    def _bounded(self, weights: Tensor) -> Tensor:
        return torch.where(self.rising, functional.softplus(weights, beta=30), weights)

    def embeddings(self, statistics: Tensor) -> HeroEmbeddings:
        worth = self.own_worth * self.worth_spreads + statistics[..., 1:].flatten(2) @ (self.style * self.style_spreads)
        return HeroEmbeddings(*map(self._centred, (worth, self.allies * PAIR_UNIT, self.enemies * PAIR_UNIT)))

    def pairs(self, statistics: Tensor) -> tuple[Tensor, Tensor]:
        """What a hero gains before the game from each team-mate, and against each enemy, in log-odds."""
        _, allies, enemies = self.embeddings(statistics)
        strengths, weaknesses = enemies.chunk(2, -1)
        beats = strengths @ weaknesses.T
        return (allies * self.signature) @ allies.T * self.temperature, (beats - beats.T) * self.temperature

    def power(self, time: Tensor, statistics: Tensor) -> Tensor:
        """Each hero's worth with the game otherwise level, [heroes + 1, times], in log-odds."""
        worth = self.embeddings(statistics).worth[-1, :, : len(WORTH_SPREADS)]
        return worth @ _arc(time.clamp(0, LATEST)).T * self.gain({"time": time})

    def narrow(self, bare_share: float) -> None:
        """A bare line-up cannot tell a hero's parts over time apart: together they have the spread that it shows."""
        together = (_arc(torch.zeros(1)) * torch.tensor(WORTH_SPREADS)).norm()
        self.worth_spreads[: len(WORTH_SPREADS)] *= 1 - bare_share * (1 - 1 / together)

    def prior_penalty(self, start: dict[str, Tensor], pair_price: float) -> Tensor:
        """How far the parameters are from their prior's centre, `start` or else 0, as a negative log density.

        The price on the embeddings is a nuclear norm: it removes any pattern of pairs that noise could have made.
        """
        moved = {name: (values - start.get(name, 0)).square() for name, values in self.named_parameters()}
        pairs = (moved.pop("allies") + moved.pop("enemies")).sum(1) * PAIR_UNIT**2
        commonness = (self.popularity + 1 / len(self.popularity)) / 2
        return torch.stack([values.sum() for values in moved.values()]).sum() / 2 + pair_price * pairs @ commonness

    def gain(self, batch: Batch) -> Tensor:
        return self.temperature.expand_as(batch["time"])

    def roles(self, batch: Batch, time: Tensor, embeddings: HeroEmbeddings) -> dict[str, Tensor]:
        """What the heroes and the teams add, by group, each [n]."""
        heroes, rows = batch["heroes"].long(), embeddings.worth.shape[1]
        # What each hero's worth is multiplied by, [parts, n, 10].
        factors = torch.cat([_arc(time).T[..., None].expand(-1, -1, 10), batch["shares"].permute(2, 0, 1)])
        places = (heroes + batch["table"][:, None] * rows).view(1, -1).expand(len(factors), -1)
        picked = embeddings.worth.flatten(0, 1).T.gather(1, places).view_as(factors)
        worth = (picked * factors) @ self.sign  # [parts, n]
        # Each side's heroes, multi-hot [2, n, rows]; then the sum over its pairs, [2, n, embedding].
        teams = time.new_zeros(2, len(time), rows).scatter_(2, heroes.view(-1, 2, 5).transpose(0, 1), 1.0)
        together = (teams @ embeddings.allies).square() - teams @ embeddings.allies.square()
        strengths, weaknesses = (teams @ embeddings.enemies).chunk(2, 2)
        blue, red = together @ self.signature / 2 + (strengths * weaknesses.flip(0)).sum(2)
        pairs = (blue - red) * torch.exp(-self.pair_fade * time)
        roles = {"draft": worth[: len(WORTH_SPREADS)].sum(0) + pairs, "heroes": worth[len(WORTH_SPREADS) :].sum(0)}
        roles = {group: part * batch["freshness"] for group, part in roles.items()}
        if self.strengths is not None:
            lead = (self.strengths.take(batch["team_cells"]) * batch["team_factors"]).sum(1)
            roles["teams"] = lead * torch.exp(-TEAM_FADE * time)
        return roles

    def _centred(self, table: Tensor) -> Tensor:
        return (table - (self.popularity @ table).unsqueeze(-2)) * (self.popularity > 0)[:, None]


def _members(signals: Sequence[str], groups: Sequence[str]) -> Tensor:
    """[signals, groups]"""
    return torch.tensor([[float(signal_named(name).group == group) for name in signals] for group in groups]).T


def trend(time: Tensor) -> Tensor:
    middle = (time - 0.6) * 2
    return torch.stack([torch.ones_like(time), middle, middle.square() - 0.5], 1)


def _arc(time: Tensor) -> Tensor:
    return torch.stack([torch.ones_like(time), time - 0.3, torch.exp(-4 * time)], 1)

"""The paper preset: Tian, Lan and Zhang's joint model as published, a weighted mean of probabilities."""

import numpy as np
import torch
from torch import Tensor, nn

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import LEAD_STATISTICS, LEADS
from kingmaker.training.engine.model import Batch
from kingmaker.training.joint.features import GameState
from kingmaker.training.joint.hero_statistics import PHASE_EDGES
from kingmaker.training.joint.spec import GOLD_FLOOR, LATEST, Forecast, JointSpec

WINDOW = 4
TIME_NODES = 14


def combine(scores: Tensor, weights: Tensor, role: Tensor, parts: Tensor) -> Tensor:
    """The terms of P = v1 * sum(w_i * s_i) + v2 * R: one for each group, then the role's."""
    return torch.cat([parts[..., :1] * weights * scores, parts[..., 1:] * role[..., None]], -1)


class SequenceScore(nn.Module):
    """[n, frames, features] to log-odds [n]."""

    def __init__(self, features: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, num_layers=2, dropout=dropout, bidirectional=True, batch_first=True)
        self.head = nn.Sequential(nn.Linear(2 * hidden, 2 * hidden), nn.Tanh(), nn.Linear(2 * hidden, 1))

    def forward(self, window: Tensor) -> Tensor:
        _, (final, _) = self.lstm(window)
        return self.head(torch.cat([final[-2], final[-1]], 1))[:, 0]


class Paper(nn.Module):
    """Takes `time` [n, 4], `leads` [n, groups, 4, statistics], `known` [n, groups], `heroes` [n, 10], `table` [n]."""

    def __init__(self, spec: JointSpec) -> None:
        super().__init__()
        self.leads, self.has_role = _leads(spec), "draft" in spec.groups
        size = (spec.hidden, spec.dropout)
        self.real_time = nn.ModuleList(SequenceScore(len(LEAD_STATISTICS) + 1, *size) for _ in self.leads)
        self.heroes = nn.Embedding(len(spec.heroes) + 1, spec.embedding, padding_idx=0)
        self.heroes.weight.data *= 0.1
        self.synergy, self.opposition = (nn.Parameter(0.1 * torch.randn(spec.embedding, spec.embedding)) for _ in "SO")
        # What each time node adds to the two matrices. Formats 1 and 2 have none.
        nodes = torch.zeros(TIME_NODES, 2, spec.embedding, spec.embedding)
        self.by_node = None if spec.timelines is None else nn.Parameter(nodes)
        self.role = SequenceScore(8, *size)
        self.by_time = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, len(self.leads) + 2))

    @staticmethod
    def inputs(state: GameState) -> dict[str, Array]:
        spec, arrays, rows = state.spec, state.arrays, state.arrays.window(WINDOW)
        units = {"gold": (max(spec.typical_gold) + GOLD_FLOOR) / 20, "kills": 8, "towers": 3}
        leads = np.array(
            [[arrays.column(f"{lead}_{name}") / units[lead] for name in LEAD_STATISTICS] for lead in _leads(spec)],
            np.float32,
        ).reshape(-1, len(LEAD_STATISTICS), len(arrays))
        return {
            "time": state.time[rows],
            "leads": np.ascontiguousarray(np.nan_to_num(leads)[:, :, rows].transpose(2, 0, 3, 1)),
            "known": np.ascontiguousarray(np.isfinite(leads[:, 0]).T),
        }

    def forward(self, batch: Batch, statistics: Tensor) -> Forecast:
        time, known = batch["time"][..., None], batch["known"]
        scores = [net(torch.cat([batch["leads"][:, place], time], 2)) for place, net in enumerate(self.real_time)]
        role = self.role(self._role_inputs(batch, statistics)).sigmoid()
        if not self.has_role:
            role = role * 0 + 0.5
        weights, parts = self.weights(time[:, -1], known)
        chances = torch.stack(scores, 1).sigmoid() if scores else weights  # [n, groups], of which there may be none
        terms = combine(chances, weights, role, parts)  # [n, groups + 1]
        logit = terms.sum(1).logit(eps=1e-6)
        if self.has_role:
            return Forecast(logit, torch.zeros_like(logit), terms)
        return Forecast(logit, terms[:, -1], terms[:, :-1])

    def weights(self, time: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """w(t) over the groups and v(t) over the two parts. What is not known gets no weight."""
        scores = self.by_time(time)
        present = torch.stack([known.any(1), known.any(1).logical_not() | self.has_role], 1)
        return scores[:, 2:].masked_fill(~known, -1e4).softmax(1), scores[:, :2].masked_fill(~present, -1e4).softmax(1)

    def pairs(self, statistics: Tensor) -> tuple[Tensor, Tensor]:
        """The two bilinear forms. They feed a network, so neither their scale nor their sign is fixed."""
        heroes = self.heroes.weight
        synergy, opposition = heroes @ self._matrices(heroes.new_zeros(())) @ heroes.T
        return synergy + synergy.T, opposition - opposition.T

    def _matrices(self, time: Tensor) -> Tensor:
        """S and O at each time's node, [..., 2, embedding, embedding]."""
        shared = torch.stack([self.synergy, self.opposition]).expand(*time.shape, -1, -1, -1)
        node = (time * (TIME_NODES / LATEST)).long().clamp(0, TIME_NODES - 1)
        return shared if self.by_node is None else shared + self.by_node[node]

    def _role_inputs(self, batch: Batch, statistics: Tensor) -> Tensor:
        heroes, time = batch["heroes"], batch["time"]
        teams = self.heroes(heroes).unflatten(1, (2, 5))  # [n, 2, 5, embedding]
        sums = teams.sum(2)
        # Summed over pairs, each bilinear form is its matrix times a sum of outer products.
        mates = sums[..., None] * sums[..., None, :] - teams.transpose(2, 3) @ teams  # [n, 2, embedding, embedding]
        facing = sums[:, 0, :, None] * sums[:, 1, None, :]
        matrices = self._matrices(time)  # [n, WINDOW, 2, embedding, embedding]
        synergy = torch.einsum("nwij,nsij->nws", matrices[:, :, 0], mates)
        opposition = torch.einsum("nwij,nij->nw", matrices[:, :, 1], facing - facing.transpose(1, 2))
        phase = torch.bucketize(time, time.new_tensor(PHASE_EDGES), right=True)
        # Each side's mean win rate and share of gold in the phase of each frame.
        fares = statistics[batch["table"][:, None, None], heroes[:, None], phase[..., None], :2]
        sides = fares.unflatten(2, (2, 5)).mean(3).flatten(2)
        return torch.cat([synergy, opposition[..., None], sides, time[..., None]], 2)


def _leads(spec: JointSpec) -> list[str]:
    return [lead for lead in LEADS if lead in spec.groups]

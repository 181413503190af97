"""The joint model: a live win probability, and how much of it each group of features accounts for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn import functional

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.match.model import TEAM_SIZES, Array
from kingmaker.pipelines.tables.schemas import slot_columns
from kingmaker.training.engine.loader import tensors
from kingmaker.training.engine.model import Batch, LossTerm, Model
from kingmaker.training.joint import starter
from kingmaker.training.joint.additive import Additive
from kingmaker.training.joint.features import ANCHORS, GROUPS, SIGNALS, GameState
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.frozen import Additive2
from kingmaker.training.joint.hero_statistics import PHASES, STATISTICS
from kingmaker.training.joint.paper import Paper
from kingmaker.training.joint.spec import Forecast, JointSpec

LATER = "later_"  # prefixes the inputs of a later frame of the same match
STARTER = "starter"
_CHUNK = 4096


@dataclass
class Prior:
    """What holds the default preset back in one training. It is not saved."""

    evidence: float = 1.0  # the summed weight of the training frames
    pair_price: float = 0.0
    look_ahead: float = 0.0
    start: dict[str, Tensor] = field(default_factory=dict)  # the parameters that fine-tuning starts from


def network_type(spec: JointSpec) -> type[Additive | Paper]:
    return Paper if spec.preset == "paper" else Additive2 if spec.timelines is None else Additive


def inputs(spec: JointSpec, arrays: FrameArrays) -> dict[str, Array]:
    """A row for each frame."""
    heroes = np.ascontiguousarray(spec.rows_of(arrays.heroes).reshape(10, -1).T, np.int32)
    return network_type(spec).inputs(GameState(arrays, spec)) | {"heroes": heroes}


class Joint(Model):
    kind = "joint"
    spec_type = JointSpec
    spec: JointSpec
    statistics: Tensor
    fold_statistics: Tensor

    def __init__(self, spec: JointSpec) -> None:
        super().__init__(spec)
        self.network = network_type(spec)(spec)
        self.prior = Prior()
        self.register_buffer("statistics", torch.zeros(len(spec.heroes) + 1, PHASES, len(STATISTICS)))
        self.register_buffer("fold_statistics", torch.zeros(0, *self.statistics.shape), persistent=False)

    @classmethod
    def built_in(cls, name: str, game: str, mode: str) -> "Joint | None":
        if name != STARTER:
            return None
        if mode not in TEAM_SIZES:
            raise KingmakerError(f"there is no mode {mode!r}; the modes are {', '.join(TEAM_SIZES)}")
        groups = tuple(group for group in GROUPS if group in {SIGNALS[anchor].group for anchor in ANCHORS})
        model = cls(JointSpec.in_units_of(game_named(game), mode, signals=starter.SIGNALS, groups=groups))
        model.start_from_starter()
        return model.eval()

    @property
    def is_starter(self) -> bool:
        return self.spec.timelines == 0 and not self.trained_on

    def start_from_starter(self) -> None:
        assert isinstance(self.network, Additive)
        places, (centre, implied) = [self.spec.signals.index(name) for name in starter.SIGNALS], starter.weights()
        self.network.centre[:, places], self.network.implied[..., places] = centre, implied

    def forward(self, batch: Batch) -> Forecast:
        """Training rows name the `table` of hero statistics that was fitted without them; others get the full fit."""
        if "table" in batch:
            return self.network(batch, self.fold_statistics)
        return self.network(batch | {"table": torch.zeros_like(batch["heroes"][:, 0])}, self.statistics[None])

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        logit, wins, weight = self(batch).logit.float(), batch["wins"], batch["weight"]
        target = wins
        if f"{LATER}time" in batch:
            # The model's own forecast some minutes on has the result's mean, without the luck of all that follows.
            with torch.no_grad():
                later = self(batch | {name.removeprefix(LATER): batch[name] for name in batch if LATER in name})
            target = torch.lerp(wins, later.logit.float().sigmoid(), self.prior.look_ahead * batch["goes_on"])
        loss = functional.binary_cross_entropy_with_logits(logit, target, weight, reduction="sum")
        right = ((logit > 0) == (wins > 0.5)) * weight
        return {"log_loss": LossTerm(loss, weight.sum()), "accuracy": LossTerm(right.sum(), weight.sum(), 0.0)}

    def penalty(self) -> Tensor | float:
        if not isinstance(self.network, Additive):
            return 0.0
        start = {name: values.to(self.statistics.device) for name, values in self.prior.start.items()}
        return self.network.prior_penalty(start, self.prior.pair_price) / self.prior.evidence

    @torch.inference_mode()
    def forecast(self, frames: pa.Table) -> Forecast:
        """For every frame, in float64. A model of line-ups alone keeps to what it said before the game."""
        self._refuse_other_games(frames)
        columns = inputs(self.spec, FrameArrays(frames))
        if self.spec.line_ups_only:
            columns["time"] = np.zeros_like(columns["time"])
        chunks = [
            self(tensors({name: values[start : start + _CHUNK] for name, values in columns.items()}))
            for start in range(0, len(frames), _CHUNK)
        ]
        side_bias, contributions = (torch.cat(parts).double() for parts in list(zip(*chunks, strict=True))[1:])
        total = side_bias + contributions.sum(1)
        return Forecast(total if self.spec.preset == "default" else total.logit(eps=1e-6), side_bias, contributions)

    def predict(self, frames: pa.Table) -> pa.Table:
        """`match_id`, `t_s`, `blue_win_probability`, `side_bias` and a `contribution_<group>` for each of its groups;
        then `gold_age_s`, and from the starter `model`.

        A model with no signals answers only for the frames at 0.
        """
        if self.spec.line_ups_only:
            frames = frames.filter(pc.field("t_s") == 0)
        names = ["blue_win_probability", "side_bias", *(f"contribution_{group}" for group in self.spec.groups)]
        values = np.empty((len(names), 0))
        if len(frames):
            logit, side_bias, contributions = self.forecast(frames)
            values = torch.cat([logit.sigmoid()[None], side_bias[None], contributions.T]).numpy() + 0.0  # no -0
        columns = {"match_id": frames["match_id"], "t_s": frames["t_s"], **dict(zip(names, values, strict=True))}
        age_s = FrameArrays(frames).column("gold_age_s").astype(float).round(3)
        return self.marked(pa.table(columns | {"gold_age_s": pa.array(age_s, from_pandas=True)}))

    def marked(self, answers: pa.Table) -> pa.Table:
        """The starter's answers say whose they are."""
        return answers.append_column("model", pa.repeat(STARTER, len(answers))) if self.is_starter else answers

    def unweighed(self, frames: pa.Table) -> set[str]:
        """Those of the frames' `other_leads` that count for nothing."""
        weighed = {*self.spec.signals, *self.spec.own_scales, *["xp"] * ("experience" in self.spec.groups)}
        return set(FrameArrays(frames).other_leads) - weighed

    def draft_chance(self, blue: Sequence[int], red: Sequence[int]) -> float:
        """Blue's chance before the game. Seats not yet filled count as average heroes."""
        return float(self.draft_chances([(blue, red)])[0])

    def draft_chances(self, line_ups: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Array:
        size = TEAM_SIZES[self.spec.mode]
        if any(len(team) > size or len(set(team)) < len(team) for line_up in line_ups for team in line_up):
            raise KingmakerError(f"a {self.spec.mode} team has at most {size} heroes, all different")
        seats = np.array([[[*team, *[-1] * (5 - len(team))] for team in line_up] for line_up in line_ups])
        columns = dict(zip(slot_columns("hero"), seats.reshape(-1, 10).T, strict=True))
        frames = pa.table(columns | {"match_id": np.arange(len(seats)), "t_s": np.zeros(len(seats), int)})
        return self.forecast(frames).logit.sigmoid().numpy()

    @torch.inference_mode()
    def synergy(self) -> Array:
        """[heroes, heroes] in the order of `spec.heroes`: the log-odds that two team-mates add before the game."""
        return self.network.pairs(self.statistics[None])[0][1:, 1:].fill_diagonal_(0).numpy()

    @torch.inference_mode()
    def counters(self) -> Array:
        """[heroes, heroes]: the log-odds that the row's hero gains from facing the column's."""
        return self.network.pairs(self.statistics[None])[1][1:, 1:].numpy()

    @torch.inference_mode()
    def power_curves(self, times_s: Sequence[float] | Array) -> Array:
        """[heroes, times]: the log-odds that a hero adds over an average one, when all else is level."""
        times_s = np.zeros(len(times_s)) if self.spec.line_ups_only else np.asarray(times_s)
        if isinstance(self.network, Additive):
            time = torch.tensor(times_s / self.spec.typical_s, dtype=torch.float32)
            return self.network.power(time, self.statistics[None])[1:].numpy()
        heroes, t_s = (grid.ravel() for grid in np.meshgrid([-1, *self.spec.heroes], times_s, indexing="ij"))
        alone = pa.table({"match_id": np.arange(len(t_s)), "t_s": t_s.astype(int), "blue_1_hero": heroes})
        logits = self.forecast(alone).logit.view(-1, len(times_s)).numpy()
        return logits[1:] - logits[0]

    def _refuse_other_games(self, frames: pa.Table) -> None:
        for name, own in (("game", self.spec.game), ("mode", self.spec.mode)):
            if name in frames.column_names and (others := set(frames[name].unique().to_pylist()) - {own, None}):
                raise KingmakerError(f"this model is for {self.spec.game} {self.spec.mode}, not for {min(others)}")


MODEL = Joint

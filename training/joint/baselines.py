"""What people would otherwise use, each fitted on the same training matches as the model.

A logistic regression is fitted under several priors, which count by their likelihood on the validation matches. With
few of those, that does better than taking the best.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import optimize, sparse
from scipy.special import expit, softmax
from torch.nn import functional

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import LEAD_STATISTICS, LEADS
from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.model import Batch, LossTerm, Model
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.features import GameState, read_signals
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.hero_statistics import read_shares
from kingmaker.training.joint.metrics import log_losses
from kingmaker.training.joint.paper import WINDOW, SequenceScore
from kingmaker.training.joint.spec import GOLD_FLOOR, JointSpec

TEAM_SPREAD = 3.0  # times a hero's
SVM_FRAMES = 5000  # its cost grows with their square


class BaselineInputs(NamedTuple):
    """A row for each frame. The first of the `team` features is the gold lead."""

    team: Array
    signals: Array  # the joint model's own
    time: Array  # in half hours, [frames, 1]
    heroes: Array  # ids, [frames, 10]
    shares: Array  # [frames, 10, SHARES]
    teams: Array  # each side's number, or -1, [frames, 2]
    window: Array  # rows, [frames, WINDOW]
    wins: Array
    weights: Array  # summing to the number of matches

    @classmethod
    def of(cls, frames: Frames, spec: JointSpec, where: Any = None) -> "BaselineInputs":
        parts: list[BaselineInputs] = []
        for table in frames.files(where=where):
            state = GameState(arrays := FrameArrays(table), spec)
            match = arrays.match_numbers[0]
            lengths = np.bincount(match)
            weights = np.where(lengths > 1, np.sum(lengths > 1) / max(lengths[lengths > 1].sum(), 1), 1)[match]
            part = cls(
                team=_team(arrays, spec.game),
                signals=np.nan_to_num(read_signals(state, spec.signals)),
                time=arrays.t_s[:, None] / 1800,
                heroes=arrays.heroes.reshape(10, -1).T,
                shares=read_shares(state),
                teams=spec.teams.rows(arrays) - 1,
                window=arrays.window(WINDOW) + sum(len(each.wins) for each in parts),
                wins=arrays.column("blue_wins"),
                weights=weights,
            )
            parts.append(part)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _signed(ids: Array, known: Array, values: Array | float) -> Any:
    """Sparse [frames, known]: each one's value, negated for red."""
    place = np.minimum(np.searchsorted(known, ids), len(known) - 1)
    signed = np.repeat([1, -1], ids.shape[1] // 2) * values * (known[place] == ids) * (ids >= 0)
    starts = np.arange(0, place.size + 1, ids.shape[1])
    return sparse.csr_array((signed.ravel().astype(np.float32), place.ravel(), starts), (len(place), len(known)))


def _team(arrays: FrameArrays, game: str) -> Array:
    columns = [arrays.column(f"{lead}_{statistic}") for lead in LEADS for statistic in LEAD_STATISTICS]
    fields = ("xp", "level", "creeps", "alive", *GAMES[game].objectives)
    columns += [arrays.lead(field) for field in fields]
    columns.append(np.subtract(*np.log(arrays.sides("gold") + GOLD_FLOOR)))
    return np.nan_to_num(np.stack(columns, 1))


class Design(NamedTuple):
    """What a logistic regression sees, and the priors that it is fitted under."""

    spreads: Sequence[tuple[float, float]]  # of a feature's weight, and of a hero's
    features: slice = slice(None)
    timed: bool = True
    signals: float = 0.0  # their weights' spread, relative to a feature's
    hero_parts: int = 0  # of its worth, its slope on time, and its slope on each share
    teams: bool = False


def _scale(train: BaselineInputs) -> Array:
    return np.maximum(np.sqrt(np.mean(train.team.astype(float) ** 2, 0)), 1e-3)


def _ridge(dense: Array, scattered: Any, rows: BaselineInputs) -> Callable[[Array, Any], Array]:
    """Logistic regression with a standard normal prior on each weight. Whitening only speeds the search."""
    weights, count = rows.weights.astype(np.float32), dense.shape[1]
    curvature = (dense.T * weights @ dense).astype(float) / 6
    whiten = np.linalg.inv(np.linalg.cholesky(curvature + np.eye(count) * (1 + 1e-5 * curvature.max()))).T
    shrink = 1 / np.sqrt(weights @ scattered.power(2) / 6 + 1)

    def logits(free: Array, dense: Array, scattered: Any) -> Array:
        return dense @ (whiten @ free[:count]).astype("f4") + scattered @ (free[count:] * shrink).astype("f4")

    def objective(free: Array) -> tuple[float, Array]:
        first, second, z = whiten @ free[:count], free[count:] * shrink, logits(free, dense, scattered)
        errors = (expit(z) - rows.wins) * weights
        loss = rows.weights @ log_losses(z, rows.wins) + (first @ first + second @ second) / 2
        return loss, np.concatenate([whiten.T @ (errors @ dense + first), (errors @ scattered + second) * shrink])

    start = np.zeros(count + len(shrink))
    return partial(logits, optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x)


def _logistic(train: BaselineInputs, validation: BaselineInputs, test: BaselineInputs, design: Design) -> Array:
    scale, heroes, teams = _scale(train), np.unique(train.heroes), np.unique(train.teams)

    def columns(rows: BaselineInputs) -> tuple[Array, Any]:
        dense = np.column_stack([(rows.team / scale)[:, design.features], np.ones(len(rows.team))])
        dense = np.hstack([dense, rows.signals * design.signals]) if design.signals else dense
        dense = np.hstack([dense, dense * rows.time if design.timed else rows.time])
        slopes: list[Any] = [1.0, rows.time, *(rows.shares.T * 4).transpose(0, 2, 1)][: design.hero_parts] or [0.0]
        scattered = [_signed(rows.heroes, heroes, each) for each in slopes]
        scattered += [_signed(rows.teams, teams, TEAM_SPREAD)] if design.teams else []
        return dense.astype(np.float32), sparse.hstack(scattered, "csr")

    designs, candidates = [columns(rows) for rows in (train, validation, test)], []
    for team, hero in design.spreads:
        (dense, scattered), *others = [(dense * team, scattered * np.float32(hero)) for dense, scattered in designs]
        candidates.append([*map(_ridge(dense, scattered, train), *zip(*others, strict=True))])
    posterior = softmax([-validation.weights @ log_losses(logits, validation.wins) for logits, _ in candidates])
    return np.asarray(posterior @ [logits for _, logits in candidates])


def _lightgbm(train: BaselineInputs, validation: BaselineInputs, test: BaselineInputs, everything: bool) -> Array:
    import lightgbm

    heroes, teams = np.unique(train.heroes), np.unique(train.teams)

    def design(rows: BaselineInputs) -> Any:
        if not everything:
            return np.hstack([rows.team, rows.time]).astype(np.float32)
        dense = sparse.csr_array(np.hstack([rows.team, rows.signals, rows.time]).astype(np.float32))
        by_hero = [_signed(rows.heroes, heroes, each) for each in (1.0, rows.shares[..., 0])]
        return sparse.csr_matrix(sparse.hstack([dense, *by_hero, _signed(rows.teams, teams, 1.0)]))

    # A leaf must span many matches, or the trees learn which match a frame is from.
    leaf = int(np.clip(40 / train.weights.mean(), 1, len(train.wins) // 10 + 1))
    settings = {"objective": "binary", "learning_rate": 0.05, "num_leaves": 12, "min_data_in_leaf": leaf}
    settings |= {"feature_fraction": 0.5, "max_bin": 63, "seed": 0, "verbose": -1}
    booster = lightgbm.train(
        settings | {"num_threads": 1},  # its threads spin, and beside any other work they are far slower than one
        lightgbm.Dataset(design(train), train.wins),
        num_boost_round=600,
        valid_sets=[lightgbm.Dataset(design(validation), validation.wins)],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )
    return np.asarray(booster.predict(design(test), raw_score=True, num_threads=1))


def _windows(train: BaselineInputs, rows: BaselineInputs) -> Array:
    return np.hstack([rows.team / _scale(train), rows.time]).astype(np.float32)[rows.window]


def _svm(train: BaselineInputs, validation: BaselineInputs, test: BaselineInputs, gamma: float, cost: float) -> Array:
    from sklearn.svm import SVC

    if len(np.unique(train.wins)) < 2:
        return np.zeros(len(test.wins))
    chosen = np.random.default_rng(0).permutation(len(train.wins))[:SVM_FRAMES]
    flat = [_windows(train, rows).reshape(len(rows.wins), -1) for rows in (train, validation, test)]
    svm = SVC(C=cost, gamma=gamma).fit(flat[0][chosen], train.wins[chosen])
    # Platt's scaling turns its margins into log-odds.
    margins = [np.column_stack([svm.decision_function(each) * 3, np.ones(len(each))]).astype("f4") for each in flat[1:]]
    nothing = [sparse.csr_array((len(each), 1), dtype=np.float32) for each in margins]
    return _ridge(margins[0], nothing[0], validation)(margins[1], nothing[1])


class _Lstm(Model):
    def __init__(self, features: int) -> None:
        super().__init__(None)
        self.score = SequenceScore(features, hidden=32, dropout=0.1)

    def losses(self, batch: Batch) -> dict[str, LossTerm]:
        loss = functional.binary_cross_entropy_with_logits(self.score(batch["window"]), batch["wins"], reduction="sum")
        return {"log_loss": LossTerm(loss, torch.tensor(len(batch["wins"])))}


def _lstm(train: BaselineInputs, validation: BaselineInputs, test: BaselineInputs) -> Array:
    torch.manual_seed(0)
    own, held_out = (Stream.from_columns({"window": _windows(train, x), "wins": x.wins}) for x in (train, validation))
    schedule = Schedule(epochs=2, min_steps=100, max_steps=1500, learning_rate=3e-3, validation_rows=20_000)
    fit(Plan(model := _Lstm(train.team.shape[1] + 1), own, held_out, schedule))
    with torch.inference_mode():
        return torch.cat([model.score(part) for part in torch.from_numpy(_windows(train, test)).split(4096)]).numpy()


# From the training, validation and test rows to the test's log-odds.
Baseline = Callable[[BaselineInputs, BaselineInputs, BaselineInputs], Array]

_PLAIN = [(spread, 0.0) for spread in (0.3, 1.0, 3.0)]
_BY_HERO = [(1.0, spread) for spread in (0.025, 0.05, 0.1, 0.14, 0.2)]
_BOTH = [(0.15, 0.05), (0.15, 0.1), (0.4, 0.1)]
QUICK: dict[str, Baseline] = {
    # The gold lead alone needs a far larger weight than any one of many features.
    "gold": partial(_logistic, design=Design([(3.0, 0.0), (10.0, 0.0)], slice(1))),
    "logistic": partial(_logistic, design=Design(_PLAIN, timed=False)),
    "logistic_time_heroes": partial(_logistic, design=Design(_BY_HERO, hero_parts=3)),
    "logistic_all": partial(_logistic, design=Design(_BOTH, signals=1.0, hero_parts=5, teams=True)),
    "lightgbm": partial(_lightgbm, everything=False),
    "lightgbm_all": partial(_lightgbm, everything=True),
}
SLOW: dict[str, Baseline] = {
    "logistic_heroes": partial(_logistic, design=Design(_BY_HERO, timed=False, hero_parts=1)),
    "logistic_time": partial(_logistic, design=Design(_PLAIN)),
    "logistic_time_teams": partial(_logistic, design=Design(_BY_HERO, hero_parts=1, teams=True)),
    "svm": partial(_svm, gamma=10_000.0, cost=0.01),
    "svm_tuned": partial(_svm, gamma=0.002, cost=1.0),
    "lstm": _lstm,
}

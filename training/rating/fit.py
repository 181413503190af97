"""Building each preset from its training lines."""

import dataclasses

import numpy as np
import pyarrow.compute as pc
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.box_scores import INDICATORS, numbers
from kingmaker.pipelines.match.model import Array
from kingmaker.training.engine.loader import Stream, tensors
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.rating.config import RatingConfig
from kingmaker.training.rating.data import Labelled
from kingmaker.training.rating.features import days
from kingmaker.training.rating.formula import least_squares
from kingmaker.training.rating.model import Rating, RatingSpec

FEWEST_ROWS = len(INDICATORS) + 2  # one more than a linear rating has weights
SEASON_ROWS = 500  # at least, on average
BREAK_DAYS = 7  # a league takes up a new patch in such a pause
DRIFT, BREAK_DRIFT = 0.2, 0.55
USUAL_PRIOR = 10  # lines of the average hero that are mixed into each hero's usual line
SCHEDULE = Schedule(
    epochs=100, min_steps=600, max_steps=20_000, batch_size=512, learning_rate=0.015, weight_decay=0.05,
    patience=10, tolerance=0.002, precision="float32",
)  # fmt: skip
FINE_TUNING = dataclasses.replace(SCHEDULE, epochs=30, min_steps=100, learning_rate=0.001)


def make_plan(
    spec: RatingSpec, config: RatingConfig, train: Labelled, validation: Labelled, start: Rating | None = None
) -> Plan:
    """`spec` gives the game, mode and preset. Only the context model is left to the training loop."""
    if spec.preset == "published":
        return Plan(Rating(spec))
    box, ratings = numbers(train.lines, INDICATORS)[train.rated], train.ratings[train.rated]
    if len(box) < FEWEST_ROWS:
        raise KingmakerError(f"a rating needs at least {FEWEST_ROWS} rated rows to train on, and there are {len(box)}")
    limits = (0.0, max(spec.limits[1], float(ratings.max())))
    linear = least_squares(box, ratings).weights
    spec = dataclasses.replace(start.spec if start else spec, least_squares=linear, limits=limits)
    spec = dataclasses.replace(spec, mean=float(ratings.mean()))
    if spec.preset == "linear":
        return Plan(Rating(spec))
    if spec.preset == "bp":
        model = Rating(dataclasses.replace(spec, width=config.hidden))
        model.usual = torch.from_numpy(box.mean(0, keepdims=True))
        model.network.fit(torch.from_numpy(box), torch.from_numpy(ratings))
        return Plan(model)

    if start:
        model = Rating(spec)
        model.load_state_dict(start.state_dict())
    else:
        model = _untrained(spec, config, train)
    held_out = Stream.from_columns(_rows(model, validation)) if validation.rated.any() else None
    return Plan(model, Stream.from_columns(_rows(model, train)), held_out, FINE_TUNING if start else SCHEDULE)


def _untrained(spec: RatingSpec, config: RatingConfig, train: Labelled) -> Rating:
    heroes = sorted(pc.unique(train.lines["hero"].filter(train.rated)).drop_null().to_pylist())
    seasons = _seasons(days(train.lines)[train.rated], config.seasons)
    model = Rating(dataclasses.replace(spec, heroes=tuple(heroes), season_starts=tuple(seasons), width=config.width))
    rows = _rows(model, train)
    model.network.fit_scales(tensors(rows))
    model.network.drift[1:, 0] = torch.tensor(list(seasons.values()))
    model.usual = torch.from_numpy(_usual(rows, len(model.usual)))
    return model


def _seasons(played: Array, most: int) -> dict[int, float]:
    """The first day of each season after the first, and its drift. `played` has the day of each line."""
    played = np.sort(played[~np.isnan(played)]).astype(int)
    count = min(most, len(played) // SEASON_ROWS)
    drifts = {int(played[len(played) * season // count]): DRIFT for season in range(1, count)}
    pauses = np.diff(played)
    longest = np.argsort(-pauses, kind="stable")[:count]
    drifts |= {int(played[at + 1]): BREAK_DRIFT for at in longest if pauses[at] >= BREAK_DAYS}
    return dict(sorted(drifts.items()))


def _rows(model: Rating, data: Labelled) -> dict[str, Array]:
    return {name: values[data.rated] for name, values in (model.inputs(data.lines) | {"rating": data.ratings}).items()}


def _usual(rows: dict[str, Array], heroes: int) -> Array:
    average = rows["box"].mean(0)
    sums = np.column_stack([np.bincount(rows["hero"], column, heroes) for column in rows["box"].T])
    usual = (sums + USUAL_PRIOR * average) / (np.bincount(rows["hero"], minlength=heroes)[:, None] + USUAL_PRIOR)
    usual[0] = average
    return usual

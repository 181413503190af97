"""The rating's part in `train` and `evaluate`."""

import numpy as np
import pandas as pd

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.tables.splits import match_hash
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.rating import card, metrics
from kingmaker.training.rating.baselines import baseline_ratings
from kingmaker.training.rating.data import Labelled, labelled, lines_of
from kingmaker.training.rating.fit import make_plan
from kingmaker.training.rating.model import Rating, RatingSpec

METRIC, MIN_MATCHES = "rmse", 10
CONTEXT_ROWS = 1000  # with fewer, `auto` is `linear` and a scoreboard holds no rows out


def prepare(request: Request) -> Plan:
    data = labelled(request)
    for note in data.notes:
        notice(note)
    start = request.start
    assert start is None or isinstance(start, Rating)
    preset = _preset(request, start, int(data.rated.sum()))
    train, validation = _split(request, data, preset)
    spec = RatingSpec(game=request.game, mode=request.mode, preset=preset)
    plan = make_plan(spec, request.settings, train, validation, start)
    if preset == "published":
        plan.model.validated_on = data.rated_keys() if request.is_file else validation.rated_keys()
    else:
        plan.model.trained_on, plan.model.validated_on = train.rated_keys(), validation.rated_keys()
    return plan


def _preset(request: Request, start: Rating | None, rows: int) -> str:
    preset = str(request.settings.preset)
    if start:
        if start.spec.preset != "context" or preset not in ("auto", "context"):
            raise KingmakerError("only the context rating can be fine-tuned; train the other presets without --from")
        return "context"
    if preset == "auto" and rows < CONTEXT_ROWS:
        notice(f"{rows:,} rated rows are too few for the context model, which needs {CONTEXT_ROWS:,}: fitting `linear`")
        return "linear"
    return "context" if preset == "auto" else preset


def _split(request: Request, data: Labelled, preset: str) -> tuple[Labelled, Labelled]:
    if not request.is_file:
        return data.of(request.match_ids("train")), data.of(request.match_ids("validation"))
    keys = set(data.keys.tolist())
    held_out = set()
    if data.rated.sum() >= CONTEXT_ROWS and preset != "published":
        held_out = {key for key in keys if match_hash(request.game, key) >= 0.9}
    return data.of(list(keys - held_out)), data.of(list(held_out))


def calibrate(plan: Plan, request: Request) -> None:
    """A rating is used as it is fitted."""


def match_losses(model: Rating, request: Request, match_ids: list[str] | None, baseline: bool = False) -> pd.DataFrame:
    """Squared errors. The baseline is least squares on the model's training rows, or else the published formula."""
    data = lines_of(request, match_ids)
    if not data.rated.any():
        return pd.DataFrame(columns=["match_id", "part", "weight", "loss"])
    ratings = {"loss": model.rate(data.lines)}
    if baseline:
        name, predicted = baseline_ratings(model, data, None).popitem()
        ratings[name] = predicted
    squared = {name: np.nan_to_num((each - data.ratings) ** 2, nan=np.inf) for name, each in ratings.items()}
    rows = pd.DataFrame({"match_id": data.keys, "part": "all", "weight": 1.0} | squared)
    return rows[data.rated].groupby(["match_id", "part"]).sum().reset_index()


def evaluate(model: Rating, request: Request, match_ids: list[str] | None) -> Evaluation:
    data = labelled(request, match_ids)
    train = labelled(request, request.match_ids("train")) if request.slow_baselines and not request.is_file else None
    figures = metrics.figures(model, data, train)
    if request.is_file:
        figures["left_out"] = data.notes
        if seen := sum(key in model.trained_on for key in data.keys[data.rated]):
            figures["warning"] = f"The model was trained on {seen:,} of these rows, so the figures flatter it."
    return card.evaluation(model, figures, data)

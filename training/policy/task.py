"""The policy's part in `train`, `evaluate` and the registry."""

from collections.abc import Sequence

import pandas as pd

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import game_named
from kingmaker.training.engine.model import Model, Spec
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.policy import baselines, calibration, card, features, metrics
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.fit import make_plan
from kingmaker.training.policy.model import Policy

BASELINE_ROWS = 200_000  # of each split; a count table gains nothing from more


def prepare(request: Request) -> Plan:
    train, validation = (
        samples_of(request, request.match_ids(split), request.hero) for split in ("train", "validation")
    )
    return plan_on(request, train, validation)


def calibrate(plan: Plan, request: Request) -> None:
    assert isinstance(plan.model, Policy) and plan.validation is not None
    calibration.calibrate(plan.model, plan.validation)


def score(model: Model, request: Request, match_ids: list[str]) -> float:
    """The mean log loss of the heads that every policy has, so that one without intents compares fairly."""
    assert isinstance(model, Policy)
    totals = metrics.sums(model, {}, samples_of(request, match_ids, request.hero), game_named(request.game))
    heads = metrics.figures(totals)["heads"] if len(totals) else {}
    losses = [figures["log_loss"] for head, figures in heads.items() if not head.endswith("intent")]
    return sum(losses) / len(losses) if losses else float("inf")


def evaluate(model: Model, request: Request, match_ids: list[str] | None) -> Evaluation:
    assert isinstance(model, Policy) and match_ids is not None
    hero = model.spec.hero if request.hero is None else request.hero
    splits = (request.match_ids("train"), request.match_ids("validation"), match_ids)
    train, validation, test = (samples_of(request, ids, hero) for ids in splits)
    return evaluation(scored(model, train, validation, test, request), model, request)


def samples_of(request: Request, match_ids: Sequence[str], hero: int | None) -> Samples:
    request.lake.sample_set(request.samples)
    return Samples.of(request.lake.dataset("samples", set=request.samples, game=request.game), match_ids, hero)


def plan_on(request: Request, train: Samples, validation: Samples) -> Plan:
    if not train.dataset.count_rows(train.keep):
        whose = "" if request.hero is None else f" of hero {request.hero}"
        raise KingmakerError(
            f"{request.data} has no {request.game} training samples{whose} in the set {request.samples!r}; "
            "the policy needs ticks with actions, from tick dumps or Kaiwu logs"
        )
    assert request.start is None or isinstance(request.start, Policy)
    delay_ms = request.lake.sample_set(request.samples).config.delay_ms
    scope = Spec(game=request.game, mode=request.mode, hero=request.hero)
    return make_plan(scope, request.settings, delay_ms, train, validation, request.start)


def scored(model: Policy, train: Samples, validation: Samples, test: Samples, request: Request) -> pd.DataFrame:
    known = [baselines.SampleArrays.of(each.at_most(features.COLUMNS, BASELINE_ROWS)) for each in (train, validation)]
    fitters = [baselines.frequencies, baselines.persistence, *([baselines.lightgbm] * request.slow_baselines)]
    fitted = {fitter.__name__: fitter(*known) for fitter in fitters}
    return metrics.sums(model, fitted, test, game_named(request.game))


def evaluation(totals: pd.DataFrame, model: Policy, request: Request, count: int | None = None) -> Evaluation:
    if totals.empty:
        raise KingmakerError(f"the chosen {request.game} matches have no samples in the set {request.samples!r}")
    return card.evaluation(totals, model, request.lake.hero_names(request.game, request.hero_list), count)

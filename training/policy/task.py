"""The policy's part in `train`, `evaluate` and the registry."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.model import Model, Spec
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.policy import baselines, calibration, card, features, metrics
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.fit import make_plan
from kingmaker.training.policy.model import Policy

METRIC, MIN_MATCHES = "log_loss", 5
# At most, of each split: to fit a baseline, to evaluate, and to compare two policies.
BASELINE_ROWS, EVALUATION_ROWS, CONTEST_ROWS = 200_000, 200_000, 50_000


def prepare(request: Request) -> Plan:
    splits = (samples_of(request, request.match_ids(split), request.hero) for split in ("train", "validation"))
    return plan_on(request, *splits)


def calibrate(plan: Plan, request: Request) -> None:
    assert isinstance(plan.model, Policy) and plan.validation is not None
    if plan.model.spec.preset != "paper":
        calibration.calibrate(plan.model, plan.validation)


def match_losses(model: Model, request: Request, match_ids: list[str] | None, baseline: bool = False) -> pd.DataFrame:
    """By head, without the intents, so that a policy that has none compares fairly."""
    assert isinstance(model, Policy) and match_ids is not None
    hero, fitted = model.spec.hero if request.hero is None else request.hero, {}
    if baseline:
        splits = (sorted(ids.difference(match_ids)) for ids in (model.trained_on, model.validated_on))
        train, validation = (_in_memory(samples_of(request, ids, hero)) for ids in splits)
        fitted = {"persistence": baselines.persistence(train, validation)} if len(train.labels["weight"]) else {}
    rows = samples_of(request, match_ids, hero).at_most(CONTEST_ROWS)
    totals = metrics.sums(model, fitted, rows)
    totals = totals[~totals["head"].isin(features.INTENTS)].rename(columns={"head": "part"})
    sums = {by: totals[totals["by"] == by].groupby(["match_id", "part"]) for by in (metrics.POLICY, *fitted)}
    columns = {"loss" if by == metrics.POLICY else by: each["log_loss"].sum() for by, each in sums.items()}
    return pd.DataFrame({"weight": sums[metrics.POLICY]["weight"].sum(), **columns}).reset_index()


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
    if not train.rows:
        whose = "" if request.hero is None else f" of hero {request.hero}"
        raise KingmakerError(
            f"{request.data} has no {request.game} training samples{whose} in the set {request.samples!r}; "
            "the policy needs ticks with actions, from tick dumps or Kaiwu logs"
        )
    assert request.start is None or isinstance(request.start, Policy)
    if request.start is not None and request.start.frozen_format:
        raise KingmakerError(
            "a policy from before release 0.3.0 can be scored, served and played, but not fine-tuned; "
            "train one without --from, and fine-tune that"
        )
    delay_ms = request.lake.sample_set(request.samples).config.delay_ms
    scope = Spec(game=request.game, mode=request.mode, hero=request.hero)
    plan = make_plan(scope, request.settings, delay_ms, train, validation, request.start)
    if request.train.batch_size:  # which counts the rows of all workers
        plan.schedule = replace(plan.schedule, per_worker=False)
    return plan


def scored(model: Policy, train: Samples, validation: Samples, test: Samples, request: Request) -> pd.DataFrame:
    known = _in_memory(train), _in_memory(validation)
    fitters = [baselines.frequencies, baselines.persistence, *([baselines.lightgbm] * request.slow_baselines)]
    fitted = {fitter.__name__: fitter(*known) for fitter in fitters}
    return metrics.sums(model, fitted, test.at_most(EVALUATION_ROWS))


def evaluation(totals: pd.DataFrame, model: Policy, request: Request, count: int | None = None) -> Evaluation:
    if totals.empty:
        raise KingmakerError(f"the chosen {request.game} matches have no samples in the set {request.samples!r}")
    return card.evaluation(totals, model, request.lake.hero_names(request.game, request.hero_list), count)


def _in_memory(rows: Samples) -> baselines.SampleArrays:
    return baselines.SampleArrays.of(rows.at_most(BASELINE_ROWS).table(features.COLUMNS))

"""The policy's part in `train`, `evaluate` and the registry."""

from collections.abc import Sequence
from typing import cast

import pandas as pd
import pyarrow.compute as pc
import torch

from pipelines.errors import KingmakerError
from pipelines.games import game_named
from pipelines.progress import bar
from training.loop import fit
from training.model import Model, Spec
from training.plan import Plan
from training.policy import baselines, batches, fitting, scores
from training.policy.cross_validation import Fold, folds
from training.policy.findings import findings
from training.policy.model import Policy
from training.policy.rows import Rows
from training.task import Evaluation, Request, scheduled

BASELINE_ROWS = 200_000  # of each split; a count table gains nothing from more


def prepare(request: Request) -> Plan:
    train, validation = (rows_of(request, request.match_ids(split), request.hero) for split in ("train", "validation"))
    return _plan(request, train, validation)


def calibrate(plan: Plan, request: Request) -> None:
    assert isinstance(plan.model, Policy) and plan.validation is not None
    fitting.calibrate(plan.model, plan.validation)


def score(model: Model, request: Request, match_ids: list[str]) -> float:
    """The mean log loss of the heads that every policy has, so that one without intents compares fairly."""
    assert isinstance(model, Policy)
    totals = scores.sums(model, {}, rows_of(request, match_ids, request.hero), game_named(request.game))
    heads = scores.figures(totals)["heads"] if len(totals) else {}
    losses = [figures["log_loss"] for head, figures in heads.items() if not head.endswith("intent")]
    return sum(losses) / len(losses) if losses else float("inf")


def evaluate(model: Model, request: Request, match_ids: list[str] | None) -> Evaluation:
    assert isinstance(model, Policy) and match_ids is not None
    hero = model.spec.hero if request.hero is None else request.hero
    splits = (request.match_ids("train"), request.match_ids("validation"), match_ids)
    return _findings(_judged(model, Fold(*(rows_of(request, ids, hero) for ids in splits)), request), model, request)


def cross_validate(request: Request, count: int) -> Evaluation:
    """Every selected match, scored by a policy and baselines that were fitted without it. Nothing is registered."""
    ticked = request.matches.filter(pc.field("depth") == "ticks")["match_id"].to_pylist()
    matches, parts = list(request.lake.matches(request.game, ticked)), []
    with bar("cross-validation", count, "folds") as progress:
        for fold in folds(matches, count, request.lake.sample_set(request.samples).config, request.hero):
            torch.manual_seed(request.train.seed)
            plan = _plan(request, fold.train, fold.validation)
            plan.schedule = scheduled(plan.schedule, request.train)
            model = cast(Policy, fit(plan))
            calibrate(plan, request)
            parts.append(_judged(model, fold, request))
            progress.update()
    return _findings(pd.concat(parts), model, request, count)


def rows_of(request: Request, match_ids: Sequence[str], hero: int | None) -> Rows:
    request.lake.sample_set(request.samples)
    return Rows.of(request.lake.dataset("samples", set=request.samples, game=request.game), match_ids, hero)


def _plan(request: Request, train: Rows, validation: Rows) -> Plan:
    if not train.dataset.count_rows(train.keep):
        whose = "" if request.hero is None else f" of hero {request.hero}"
        raise KingmakerError(
            f"{request.data} has no {request.game} training samples{whose} in the set {request.samples!r}; "
            "the policy needs ticks with actions, from tick dumps or Kaiwu logs"
        )
    assert request.start is None or isinstance(request.start, Policy)
    delay_ms = request.lake.sample_set(request.samples).config.delay_ms
    scope = Spec(game=request.game, mode=request.mode, hero=request.hero)
    return fitting.make_plan(scope, request.settings, delay_ms, train, validation, request.start)


def _judged(model: Policy, fold: Fold, request: Request) -> pd.DataFrame:
    train, validation = (baselines.Seen.of(rows.at_most(batches.COLUMNS, BASELINE_ROWS)) for rows in fold[:2])
    fitters = [baselines.frequencies, baselines.persistence, *([baselines.lightgbm] * request.slow_baselines)]
    fitted = {fitter.__name__: fitter(train, validation) for fitter in fitters}
    return scores.sums(model, fitted, fold.test, game_named(request.game))


def _findings(totals: pd.DataFrame, model: Policy, request: Request, count: int | None = None) -> Evaluation:
    if totals.empty:
        raise KingmakerError(f"the chosen {request.game} matches have no samples in the set {request.samples!r}")
    return findings(totals, model, request.lake.hero_names(request.game, request.hero_list), count)

"""`kingmaker evaluate joint`: how good a model is, and what it has learned."""

from typing import Any

import numpy as np

from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.match.model import Array
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.joint import card, plots
from kingmaker.training.joint.comparison import MINUTE_STEP, baseline_logits, baselines_of, compare
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.metrics import ScoredFrames, scored
from kingmaker.training.joint.model import Joint

BRIEF = ("starter", "gold", "logistic", "logistic_heroes")
FOLDS = 3
STRONGEST = 10
NEGLIGIBLE = 0.02  # log-odds, or half a point of chance: what noise can leave behind


def evaluate_joint(model: Joint, request: Request, match_ids: list[str]) -> Evaluation:
    frames = Frames.of(request, match_ids)
    result = scored(model, frames)
    known = _fitting_frames(model, request)
    names = baselines_of(frames, model, request.slow_baselines)
    if not request.slow_baselines and model.validated_on.issuperset(frames.match_ids):  # as at the end of `train`
        names = [name for name in names if name in BRIEF]
    baselines = _baseline_logits(request, model, known, frames, result, names)
    heroes = request.lake.hero_names(request.game, request.hero_list)
    figures = compare(result, baselines, model.spec.groups) | {
        **card.identity(model),
        "baseline_training_matches": len(known.match_ids),
        "group_weights": _group_weights(model, result),
        "synergies": _strongest(model, np.triu(model.synergy()), heroes),
        "counters": _strongest(model, model.counters(), heroes),
        "power_curves": _power_curves(model, heroes),
    }
    drawings = plots.drawings(figures)
    return Evaluation(figures, card.text(figures), card.card(model, figures), drawings, card.summary(figures))


def _fitting_frames(model: Joint, request: Request) -> Frames:
    """The baselines learn from the model's own matches or, in a lake that has none of them, from the lake's splits."""
    own = Frames.of(request, sorted(model.trained_on | model.validated_on))
    return own if own.match_ids else Frames.of(request, request.match_ids("train") + request.match_ids("validation"))


def _baseline_logits(
    request: Request, model: Joint, known: Frames, test: Frames, result: ScoredFrames, names: list[str]
) -> dict[str, Array]:
    """No baseline is fitted or tuned on a match that it scores: where most are both, each fold is scored apart."""
    shared = set(known.match_ids).intersection(test.match_ids)
    folds = FOLDS if 2 * len(shared) > len(known.match_ids) else 1
    logits = {name: np.zeros(len(result.logits)) for name in ("coin", *names)}
    for fold in range(min(folds, len(test.match_ids))):
        scored_ids = test.match_ids[fold::folds]
        rest = set(known.match_ids).difference(scored_ids)
        tuning = rest & (model.validated_on - model.trained_on) or set(sorted(rest)[::9])
        if not rest - tuning:
            return {"coin": logits["coin"]}
        parts = known.only(rest - tuning), known.only(tuning), test.only(scored_ids)
        for name, values in baseline_logits(request, model.spec, *parts, names).items():
            logits[name][result.match % folds == fold] = values
    return logits


def _group_weights(model: Joint, result: ScoredFrames) -> list[dict[str, float]]:
    """Each group's share of all the absolute contributions, every two minutes."""
    weights = []
    for t_s in np.unique(result.t_s[result.t_s % (MINUTE_STEP * 60) == 0]).tolist():
        rows = result.t_s == t_s
        sizes = np.abs(result.contributions[rows]).mean(0, dtype=float)
        shares = dict(zip(model.spec.groups, (sizes / max(sizes.sum(), 1e-12)).tolist(), strict=True))
        weights.append({"minute": t_s // 60, "matches": int(rows.sum()), **shares})
    return weights


def _strongest(model: Joint, pairs: Array, names: HeroNames) -> list[dict[str, Any]]:
    rows, columns = np.unravel_index(np.argsort(-pairs, axis=None)[:STRONGEST], pairs.shape)
    return [
        {"heroes": heroes, "names": [names.name(hero) for hero in heroes], "log_odds": float(pairs[row, column])}
        for row, column in zip(rows, columns, strict=True)
        if pairs[row, column] > NEGLIGIBLE
        for heroes in [[model.spec.heroes[row], model.spec.heroes[column]]]
    ]


def _power_curves(model: Joint, names: HeroNames) -> list[dict[str, Any]]:
    last = 0 if model.spec.timeless else int(1.3 * model.spec.typical_s / 60)
    minutes = list(range(0, last + 1, MINUTE_STEP))
    return [
        {"hero": hero, "name": names.name(hero), "minutes": minutes, "log_odds": curve.round(4).tolist()}
        for hero, curve in zip(model.spec.heroes, model.power_curves(np.array(minutes) * 60).astype(float), strict=True)
    ]

"""The joint model and its baselines, refitted on folds of whole matches. The test split is never touched."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice, text_table
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.joint import card, plots
from kingmaker.training.joint.comparison import baseline_logits, baselines_of, compare, fitted
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.metrics import ScoredFrames, scored

CURVE_BASELINES = ("gold", "logistic_time_heroes")


def cross_validate(request: Request, folds: int, sizes: Sequence[int] = ()) -> Evaluation:
    """Scored at whole minutes. With `sizes`, a learning curve: each fold trains on only so many matches."""
    frames = Frames.of(request, request.match_ids("train") + request.match_ids("validation"))
    if folds < 2 or len(frames.match_ids) < 3 * folds or min(sizes, default=1) < 1:
        raise KingmakerError(
            f"cross-validation needs at least 2 folds and 3 matches with a winner for each; {request.data} has "
            f"{len(frames.match_ids):,} outside the test split"
        )
    if not sizes:
        figures = _pooled(request, frames, folds, None)
        drawings = {stem: partial(plots.PLOTS[stem], figures) for stem in ("by-minute", "reliability")}
        drawings = {stem: draw for stem, draw in drawings.items() if plots.applies(stem, figures)}
        return Evaluation(figures, card.text(figures), card.markdown(figures), drawings)
    curve = [_pooled(request, frames, folds, size) for size in sorted(sizes)]
    baselines = [name for name in CURVE_BASELINES if name in curve[0]["baselines"]] or ["coin"]
    rows = [
        (
            point["training_matches"],
            point["log_loss"],
            f"{point['accuracy']:.1%}",
            *(card.gain_text(point["baselines"][name]["model_gain"]) for name in baselines),
        )
        for point in curve
    ]
    table = text_table(rows, ("training matches", "log loss", "accuracy", *(f"gain over {name}" for name in baselines)))
    return Evaluation({"curve": curve}, table, plots={"learning-curve": partial(plots.learning_curve, curve)})


def _pooled(request: Request, frames: Frames, folds: int, size: int | None) -> dict[str, Any]:
    # Not the hash that deals the hero statistics' folds, of which a training set must have all.
    order = sorted(frames.match_ids, key=lambda match_id: zlib.crc32(f"{match_id}/cross-validation".encode()))
    results, baselines = [], []
    for fold in range(folds):
        notice(f"Fold {fold + 1} of {folds}" + (f", on {size:,} matches" if size else ""))
        # Each fold starts its training matches elsewhere, so that small ones do not overlap.
        rest = [match_id for step in range(1, folds) for match_id in order[(fold + step) % folds :: folds]]
        held = max(1, min(len(rest) // 9, (size or len(rest)) // 8))  # to stop on, as the lake's splits have it
        parts = rest[held:][:size], rest[:held], order[fold::folds]
        train, validation, test = (Frames(frames.dataset, sorted(part)) for part in parts)
        model = fitted(request, train, validation)
        result = scored(model, test)
        results.append(result._replace(match=result.match * folds + fold, contributions=np.zeros(len(result.t_s))))
        names = baselines_of(model, request.slow_baselines)
        names = [name for name in names if name in CURVE_BASELINES or not size]
        baselines.append(baseline_logits(request, train, validation, test, names))
    minutes = np.concatenate([result.t_s for result in results]) % 60 == 0
    pooled = ScoredFrames(*(np.concatenate(column)[minutes] for column in zip(*results, strict=True)))
    names = [name for name in baselines[0] if all(name in fold for fold in baselines)]
    figures = compare(pooled, {name: np.concatenate([fold[name] for fold in baselines])[minutes] for name in names})
    return figures | card.identity(model) | {"folds": folds, "training_matches": len(train.match_ids)}

"""The joint model and its baselines, trained on the past, scored on what followed. The test split is never touched."""

import math
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import notice, text_table
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.joint import card, plots
from kingmaker.training.joint.comparison import baseline_logits, baselines_of, compare, fitted
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.features import GROUPS
from kingmaker.training.joint.metrics import ScoredFrames, scored

CURVE_BASELINES = ("starter", "gold", "logistic_time_heroes")


def cross_validate(request: Request, folds: int, sizes: Sequence[int] = ()) -> Evaluation:
    """With `sizes`, a learning curve: each fold trains on only so many matches."""
    frames = Frames.of(request, request.match_ids("train") + request.match_ids("validation"))
    if folds < 2 or len(frames.match_ids) < 3 * folds or min(sizes, default=0) < 0:
        raise KingmakerError(
            f"cross-validation needs at least 2 folds and 3 matches with a winner for each; {request.data} has "
            f"{len(frames.match_ids):,} outside the test split"
        )
    blocks = forward_blocks(request.matches, frames.match_ids, folds + 1)
    if not sizes:
        figures = _pooled(request, frames, blocks, None)
        return Evaluation(figures, card.text(figures), card.markdown(figures), plots.drawings(figures))
    curve = [_pooled(request, frames, blocks, size) for size in sorted(sizes)]
    baselines = [name for name in CURVE_BASELINES if name in curve[-1]["baselines"]] or ["coin"]
    rows = []
    for point in curve:
        gains = {name: card.gain_text(scores["model_gain"]) for name, scores in point["baselines"].items()}
        rows.append(
            (point["training_matches"], point["log_loss"], f"{point['accuracy']:.1%}", *map(gains.get, baselines))
        )
    table = text_table(rows, ("training matches", "log loss", "accuracy", *(f"gain over {name}" for name in baselines)))
    return Evaluation({"curve": curve}, table, plots={"learning-curve": partial(plots.learning_curve, curve)})


def forward_blocks(matches: pa.Table, match_ids: Sequence[str], count: int) -> list[list[str]]:
    """About equally many matches in each, in order of time, with no series divided. Undated ones come first."""
    rows = matches.filter(pc.field("match_id").isin(match_ids)).to_pylist()
    if not any(row["date"] for row in rows):
        notice("These matches have no dates, so the folds follow the order of their ids")
    rows.sort(key=lambda row: (row["date"] or date.min, len(row["match_id"]), row["match_id"]))
    blocks: list[list[str]] = [[] for _ in range(count)]
    taken = 0
    for games in grouped(rows, lambda row: row.get("series_id") or (row["match_id"],)).values():
        blocks[taken * count // len(rows)] += [row["match_id"] for row in games]
        taken += len(games)
    return [block for block in blocks if block]


def _pooled(request: Request, frames: Frames, blocks: list[list[str]], size: int | None) -> dict[str, Any]:
    results, baselines, folds = [], [], len(blocks) - 1
    for fold in range(folds):
        notice(f"Fold {fold + 1} of {folds}" + ("" if size is None else f", on {size:,} matches"))
        past = [match_id for block in blocks[: fold + 1] for match_id in block][::-1]
        # A ninth is to stop and calibrate on, as the lake's splits have it.
        rest = [match_id for place, match_id in enumerate(past) if place % 9 != 4][:size]
        train, validation, test = map(frames.only, (rest, past[4::9][: math.ceil(len(rest) / 8)], blocks[fold + 1]))
        model = fitted(request, train, validation)
        result = scored(model, test)
        own = dict(zip(model.spec.groups, result.contributions.T, strict=True))
        contributions = np.column_stack([own.get(group, 0 * result.logits) for group in GROUPS])
        results.append(result._replace(match=result.match * folds + fold, contributions=contributions))
        names = baselines_of(test, model, request.slow_baselines)
        names = names if size is None else [name for name in names if name in CURVE_BASELINES]
        nothing = {"coin": np.zeros(len(result.logits)), "starter": result.logits}
        baselines.append(baseline_logits(request, model.spec, train, validation, test, names) if rest else nothing)
    pooled = ScoredFrames(*map(np.concatenate, zip(*results, strict=True)))
    names = [name for name in baselines[0] if all(name in fold for fold in baselines)]
    figures = compare(pooled, {name: np.concatenate([fold[name] for fold in baselines]) for name in names}, GROUPS)
    return figures | card.identity(model) | {"folds": folds, "training_matches": len(train.match_ids)}

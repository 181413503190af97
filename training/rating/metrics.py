"""A rating's figures: its errors beside the baselines', by slice, and what each indicator is worth."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.box_scores import INDICATORS, STAT_LINES, groups
from kingmaker.pipelines.match.model import Array
from kingmaker.training.rating.baselines import baseline_ratings
from kingmaker.training.rating.data import Labelled
from kingmaker.training.rating.model import Rating

DRAWS = 1000
PROBED_LINES = 5000  # at most, for the indicators' weights


def figures(model: Rating, data: Labelled, train: Labelled | None) -> dict[str, Any]:
    predicted = model.rate(data.lines)
    result = {"preset": model.label, "rows": int(data.rated.sum()), **_scored(predicted, data)}
    if model.label == "bp":
        result["scaled_rmse"] = result["rmse"] / float(model.network.top_rating)
    if model.label == "context":
        result["without_context"] = _scored(model.rate(_bare(data.lines)), data)
    result["baselines"] = {name: _scored(each, data) for name, each in baseline_ratings(model, data, train).items()}
    result["slices"] = _slices(predicted, data)
    return result | _worth(model, data)


def _scored(predicted: Array, data: Labelled) -> dict[str, Any]:
    """The interval is the middle 95% when whole matches are resampled."""
    errors = (predicted - data.ratings)[data.rated]
    match = pa.array(data.keys[data.rated], pa.string()).dictionary_encode().indices.to_numpy()
    sums = np.column_stack([np.bincount(match, errors**2), np.bincount(match)])
    random, count = np.random.default_rng(0), len(sums)
    drawn = np.array([np.bincount(random.integers(count, size=count), minlength=count) @ sums for _ in range(DRAWS)])
    return {
        "rmse": _rmse(errors),
        "mae": float(abs(errors).mean()),
        "sse": float((errors**2).sum()),
        "rmse_interval": np.quantile(np.sqrt(drawn[:, 0] / drawn[:, 1]), [0.025, 0.975]).tolist(),
    }


def _rmse(errors: Array) -> float:
    return float(np.sqrt((errors**2).mean()))


def _slices(predicted: Array, data: Labelled) -> dict[str, dict[str, dict[str, float]]]:
    lines = data.lines.filter(data.rated)
    labels = {
        "year": pc.year(lines["date"]).cast(pa.string()),
        "role": lines["role"],
        "result": pc.if_else(lines["won"], "won", "lost"),
    }
    errors = (predicted - data.ratings)[data.rated]
    return {
        name: {
            label: {"rows": int(rows.sum()), "rmse": _rmse(errors[rows])}
            for label in sorted(column.drop_null().unique().to_pylist())
            for rows in [column.to_numpy() == label]
        }
        for name, column in labels.items()
        if column.null_count < len(column)
    }


def _worth(model: Rating, data: Labelled) -> dict[str, Any]:
    """Points per unit, each indicator's share of the explained spread, and how many of each a death costs."""
    match = groups(data.lines)[0]
    rated_matches = np.unique(match[data.rated])
    probed = np.isin(match, rated_matches[:: 1 + int(data.rated.sum()) // PROBED_LINES])
    lines, rated = data.lines.filter(probed), data.rated[probed]
    if model.label == "bp":
        weights = model.network.indicator_weights()
    else:
        added = model.explain(lines).indicators[rated]
        spread = np.abs(added - added.mean(0)).mean(0)
        weights = (spread / max(spread.sum(), 1e-12)).tolist()
    points = dict(zip(INDICATORS, model.points(lines, rated), strict=True))
    return {
        "indicator_weights": dict(zip(INDICATORS, weights, strict=True)),
        "points_per_unit": points,
        "a_death_costs": {
            name: -points["deaths"] / each for name, each in points.items() if each > 1e-9 and points["deaths"] < 0
        },
    }


def _bare(lines: pa.Table) -> pa.Table:
    """As a scoreboard with only the seven indicators would give them."""
    kept = {name: lines[name] for name in (*INDICATORS, "problem")}
    kept |= dict.fromkeys(("match_id", "team"), pa.repeat("", len(lines)))
    return pa.table([kept.get(field.name, pa.nulls(len(lines), field.type)) for field in STAT_LINES], STAT_LINES)

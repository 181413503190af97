"""The players' part of a report: box scores and ratings."""

import numpy as np

from kingmaker.pipelines.match.box_scores import INDICATORS, numbers
from kingmaker.pipelines.match.model import SIDES, Match
from kingmaker.report.overview import Context
from kingmaker.report.words import MatchNames
from kingmaker.training.rating.formula import Rater
from kingmaker.training.rating.rate import PUBLISHED, rate_matches

NOTABLE = 0.3  # of a rating point


def players(match: Match, model: Rater, names: MatchNames) -> Context | None:
    """None if the match has no box score."""
    if all(player.kills is None for player in match.players):
        return None
    table = rate_matches([match], model)
    added = numbers(table, [f"contribution_{name}" for name in INDICATORS])
    rated = ~np.isnan(added).any(1)
    rows = table.to_pylist()
    for row, own in zip(rows, added - added[rated].sum(0) / max(rated.sum(), 1), strict=True):
        row["name"] = names.units[row["unit"]]
        row["raised"] = INDICATORS[own.argmax()] if own.max() >= NOTABLE else None
        row["lowered"] = INDICATORS[own.argmin()] if own.min() <= -NOTABLE else None
    if not rated.any():
        notes = ["unrated"]
    elif model.label == PUBLISHED:
        notes = ["rated_by_formula", *["rough_guide"] * (match.game != "hok")]
    else:
        notes = ["rated_by_model"]
    return {
        "sides": [[row for row in rows if row["team"] == side] for side in SIDES],
        "note": " ".join(names.words(f"page.{note}") for note in notes),
        "top": max((row["predicted_rating"] for row in rows if row["predicted_rating"] is not None), default=None),
        "own_ratings": table["rating"].null_count < len(table),
    }

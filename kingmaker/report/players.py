"""The players' part of a report: box scores and ratings."""

from collections.abc import Iterator

import numpy as np

from kingmaker.pipelines.match.box_scores import INDICATORS, numbers
from kingmaker.pipelines.match.model import SIDES, Array, Match
from kingmaker.report.overview import Context
from kingmaker.report.words import MatchNames, Words
from kingmaker.training.rating.formula import Rater
from kingmaker.training.rating.model import Rating
from kingmaker.training.rating.rate import PUBLISHED, rate_matches

NOTABLE = 0.3  # of a rating point
_BETTER = np.array([-1 if name == "deaths" else 1 for name in INDICATORS])


def players(match: Match, model: Rater, names: MatchNames) -> Context | None:
    """None if the match has no box score."""
    if all(player.kills is None for player in match.players):
        return None
    table = rate_matches([match], model)
    values, added = (numbers(table, [prefix + name for name in INDICATORS]) for prefix in ("", "contribution_"))
    rated = ~np.isnan(added).any(1)
    average, average_added = (each[rated].sum(0) / max(rated.sum(), 1) for each in (values, added))
    rows = table.to_pylist()
    for row, own, points in zip(rows, values, added, strict=True):
        row["name"] = names.units[row["unit"]]
        # A network counts from the hero's usual line, and a formula from nothing.
        usual, basis = _usual(model, row["hero"]) or (average, "match")
        points = points - average_added * (basis == "match")
        row["reasons"] = list(_reasons(own, points, usual, average, basis, names.words))
    if not rated.any():
        notes = ["unrated"]
    elif model.label == PUBLISHED:
        notes = ["rated_by_formula", *["rough_guide"] * (match.game != "hok"), "reasons_note"]
    else:
        notes = ["rated_by_model", "reasons_note"]
    return {
        "sides": [[row for row in rows if row["team"] == side] for side in SIDES],
        "note": " ".join(names.words(f"page.{note}") for note in notes),
        "top": max((row["predicted_rating"] for row in rows if row["predicted_rating"] is not None), default=None),
        "own_ratings": table["rating"].null_count < len(table),
    }


def _usual(model: Rater, hero: int) -> tuple[Array, str] | None:
    if not isinstance(model, Rating) or model.network is None:
        return None
    row = (None, *model.spec.heroes).index(hero) if hero in model.spec.heroes else 0
    return model.usual[row].numpy(), "hero" if row else "all"


def _reasons(
    own: Array, points: Array, usual: Array, average: Array, basis: str, words: Words
) -> Iterator[tuple[bool, str]]:
    """What most raised a rating and most lowered it, of the figures that also stand out that way in this match."""
    for way in (1, -1):
        stands_out = (way * _BETTER * (own.round() - usual.round()) > 0) & (way * _BETTER * (own - average) > 0)
        place = int(np.where(stands_out, way * points, 0).argmax())
        if stands_out[place] and way * points[place] >= NOTABLE:
            name = INDICATORS[place]
            value, against = (
                f"{each[place]:.0f}%" if place > 2 else f"{round(each[place], 1):g}" for each in (own, usual)
            )
            yield way > 0, words(f"against.{basis}", indicator=words(f"indicators.{name}"), value=value, usual=against)

"""The players' part of a report: win probability added, box scores and ratings."""

from collections.abc import Iterator

import numpy as np

from kingmaker.analysis.plays import Play, added, can_value, plays
from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.match.box_scores import INDICATORS, numbers
from kingmaker.pipelines.match.model import SIDES, Array, Match
from kingmaker.pipelines.tables.matches import players_table
from kingmaker.report.overview import Context, told
from kingmaker.report.words import MatchNames, Words, clock, signed
from kingmaker.training.rating.formula import Rater
from kingmaker.training.rating.model import Rating
from kingmaker.training.rating.rate import PUBLISHED, rate_matches

NOTABLE = 0.3  # of a rating point
_BETTER = np.array([-1 if name == "deaths" else 1 for name in INDICATORS])


def players(timeline: Timeline, model: Rater | None, names: MatchNames) -> Context | None:
    """None if the match has neither plays nor a box score."""
    match = timeline.match
    found = plays([timeline])[0] if can_value(timeline.model) and len(timeline.chance) > 1 and match.players else []
    scored = any(player.kills is not None for player in match.players)
    if not (found or scored):
        return None
    rows = [row | {"name": names.units[row["unit"]], "reasons": []} for row in players_table([match]).to_pylist()]
    notes = _add_plays(rows, found, timeline, names) if found else []
    if model and scored:
        notes += _add_ratings(rows, match, model, names.words)
    rows.sort(key=lambda row: -row.get("added", 0))
    return {
        "sides": [
            [row | {"place": place} for place, row in enumerate(rows, 1) if row["team"] == side] for side in SIDES
        ],
        "note": " ".join(names.words(f"page.{note}") for note in notes),
        "scored": scored,
        "valued": bool(found),
        "top": max((row["predicted_rating"] for row in rows if row.get("predicted_rating") is not None), default=None),
        "own_ratings": any(row["rating"] is not None for row in rows),
    }


def _add_plays(rows: list[Context], found: list[Play], timeline: Timeline, names: MatchNames) -> list[str]:
    totals = added(found)
    if timeline.match.events:  # where a log names no victim the team shares the blame, but not the death
        found = [play for play in found if play.kind != "death" or (play.event and play.event.victim is not None)]
    for row in rows:
        row["added"] = totals.get(row["unit"], 0.0)
        own = [(play.own_points, play.t_s, play.event) for play in found if play.unit == row["unit"] and play.event]
        for way in (1, -1) if own else ():
            points, t_s, event = max(own, key=lambda play: way * play[0])
            if way * points >= 0.05:
                text = told(event, names) if event.victim is not None or way > 0 else names.words("event.died")
                row["reasons"].append((way > 0, f"{clock(t_s)} {text} {signed(points, 1)}"))
    return ["added_note", *["starter_plays"] * (timeline.model.spec.timelines == 0)]


def _add_ratings(rows: list[Context], match: Match, model: Rater, words: Words) -> list[str]:
    table = rate_matches([match], model)
    values, parts = (numbers(table, [prefix + name for name in INDICATORS]) for prefix in ("", "contribution_"))
    rated = ~np.isnan(parts).any(1)
    average, average_parts = (each[rated].sum(0) / max(rated.sum(), 1) for each in (values, parts))
    for row, rating, own, points in zip(rows, table.to_pylist(), values, parts, strict=True):
        row |= {name: rating[name] for name in ("predicted_rating", "best")}
        # A network counts from the hero's usual line, and a formula from nothing.
        usual, basis = _usual(model, row["hero"]) or (average, "match")
        row["reasons"] += _reasons(own, points - average_parts * (basis == "match"), usual, average, basis, words)
    if not rated.any():
        return ["unrated"]
    if model.label == PUBLISHED:
        return ["rated_by_formula", *["rough_guide"] * (match.game != "hok"), "reasons_note"]
    return ["rated_by_model", "reasons_note"]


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

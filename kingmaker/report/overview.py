"""What the report and the live page both show: the score, the curve with its events, and the parts behind it."""

from typing import Any

import numpy as np

from kingmaker.report.course import Course
from kingmaker.report.swings import swings
from kingmaker.report.words import Cast, percent
from pipelines.match import SIDES, TEAM_SIZES, Event
from pipelines.schemas import LEADS
from pipelines.tables import matches_table

Context = dict[str, Any]

REASONS = 3


def overview(course: Course, cast: Cast) -> Context:
    match, words = course.match, cast.words
    (row,) = matches_table([match]).to_pylist()
    found = swings(course, cast)
    points = {name: values for name, values in course.points.items() if values.any()}
    return {
        "match": match,
        "row": row,
        "sides": [_side(course, cast, row, team) for team in (0, 1)],
        "notes": caveats(course, cast),
        "swings": found,
        "in_log_odds": course.in_log_odds,
        "chance": course.chance,
        "now_s": course.view.t_s[-1],
        "curve": {
            "t_s": course.t_s.tolist(),
            "end_s": max(row["duration_s"] or 0, int(course.t_s[-1])),
            "chance": (100 * course.chance).round(2).tolist(),
            "teams": cast.teams,
            "ahead": [words("page.ahead", team=team) for team in cast.teams],
            "swings": [(swing.start_s, swing.end_s, swing.team) for swing in found],
            "events": [(max(each.t_ms, 0) / 1000, each.kind, each.team, _told(each, cast)) for each in course.events],
        },
        "points": {name: values.round(1).tolist() for name, values in points.items()},
    }


def _side(course: Course, cast: Cast, row: dict[str, Any], team: int) -> Context:
    side = SIDES[team]
    totals = {}
    for name in LEADS:
        latest = course.view.sides(name)[team, -1]
        stated = row[f"{side}_{name}"] if course.match.finished else None
        totals[name] = stated if stated is not None or np.isnan(latest) else int(latest)
    label = cast.words(f"sides.{side}_side") if course.match.game != "dota2" else cast.sides[team]
    blue = percent(course.chance[-1])
    return totals | {
        "team": team,
        "colour": side,
        "name": cast.teams[team],
        "label": label if cast.teams[team] != cast.sides[team] else "",
        "won": course.match.winner == team,
        "percent": 100 - blue if team else blue,
        "reasons": reasons(course, team, -1),
        "heroes": [cast.units[player.unit] for player in course.match.players if player.team == team],
        "bans": [cast.hero(hero) for hero in row[f"{side}_bans"] or ()],
    }


def reasons(course: Course, team: int, row: int) -> list[tuple[str, float]]:
    """The parts that most favour a side at one frame, and their points."""
    gains = sorted(((points[row] * (1 - 2 * team), name) for name, points in course.points.items()), reverse=True)
    return [(name, points) for points, name in gains[:REASONS] if points >= 1]


def caveats(course: Course, cast: Cast) -> list[str]:
    """What a reader must know before trusting the figures."""
    match, spec, words = course.match, course.model.spec, cast.words
    unknown = [cast.units[player.unit] for player in match.players if spec.heroes and player.hero not in spec.heroes]
    holds = {
        "line_ups_model": spec.line_ups_only,
        "line_ups_match": match.depth == "line_up" and not spec.line_ups_only,
        "partial": len(match.players) < 2 * TEAM_SIZES[match.mode],
        "unknown_heroes": bool(unknown),
        "trained_on": match.match_id in course.model.trained_on,
    }
    values = {"count": len(match.players), "heroes": words.listed(unknown)}
    return [words(f"page.{note}", **values) for note, true in holds.items() if true]


def _told(event: Event, cast: Cast) -> str:
    assert event.team is not None
    words = cast.words
    if event.kind == "kill" and event.victim in cast.units:
        killer = cast.units.get(-1 if event.killer is None else event.killer)
        return words("event.kill" if killer else "event.death", killer=killer, victim=cast.units[event.victim])
    named = event.kind == "objective" and event.name in words.phrases["taken"]
    thing = words.taken(str(event.name) if named else f"{event.kind}s")
    return words("event.took", team=cast.teams[event.team], thing=thing)

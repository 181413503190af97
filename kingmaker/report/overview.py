"""What the report and the live page both show: the score, the curve with its events, and the parts behind it."""

from typing import Any

import numpy as np

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.match.model import SIDES, TEAM_SIZES, Event
from kingmaker.pipelines.tables.matches import matches_table
from kingmaker.pipelines.tables.schemas import LEADS
from kingmaker.report.swings import swings
from kingmaker.report.words import MatchNames, percent

Context = dict[str, Any]

REASONS = 3


def overview(timeline: Timeline, names: MatchNames) -> Context:
    match, words = timeline.match, names.words
    (row,) = matches_table([match]).to_pylist()
    found = swings(timeline, names)
    points = {name: values for name, values in timeline.points.items() if values.any()}
    return {
        "match": match,
        "row": row,
        "sides": [_side(timeline, names, row, team) for team in (0, 1)],
        "notes": caveats(timeline, names),
        "swings": found,
        "starter": timeline.model.is_starter,
        "in_log_odds": timeline.in_log_odds,
        "chance": timeline.chance,
        "now_s": timeline.arrays.t_s[-1],
        "curve": {
            "t_s": timeline.t_s.tolist(),
            "end_s": max(row["duration_s"] or 0, int(timeline.t_s[-1])),
            "chance": (100 * timeline.chance).round(2).tolist(),
            "teams": names.teams,
            "ahead": [words("page.ahead", team=team) for team in names.teams],
            "swings": [(swing.start_s, swing.end_s, swing.team) for swing in found],
            "events": [
                (max(each.t_ms, 0) / 1000, each.kind, each.team, _told(each, names)) for each in timeline.events
            ],
        },
        "points": {name: values.round(1).tolist() for name, values in points.items()},
    }


def _side(timeline: Timeline, names: MatchNames, row: dict[str, Any], team: int) -> Context:
    side = SIDES[team]
    totals = {}
    for name in LEADS:
        latest = timeline.arrays.sides(name)[team, -1]
        stated = row[f"{side}_{name}"] if timeline.match.finished else None
        totals[name] = stated if stated is not None or np.isnan(latest) else int(latest)
    label = names.words(f"sides.{side}_side") if timeline.match.game != "dota2" else names.sides[team]
    blue = percent(timeline.chance[-1])
    return totals | {
        "team": team,
        "colour": side,
        "name": names.teams[team],
        "label": label if names.teams[team] != names.sides[team] else "",
        "won": timeline.match.winner == team,
        "percent": 100 - blue if team else blue,
        "reasons": reasons(timeline, team, -1),
        "heroes": [names.units[player.unit] for player in timeline.match.players if player.team == team],
        "bans": [names.hero(hero) for hero in row[f"{side}_bans"] or ()],
    }


def reasons(timeline: Timeline, team: int, row: int) -> list[tuple[str, float]]:
    """The parts that most favour a side at one frame, and their points."""
    gains = sorted(((points[row] * (1 - 2 * team), name) for name, points in timeline.points.items()), reverse=True)
    return [(name, points) for points, name in gains[:REASONS] if points >= 1]


def caveats(timeline: Timeline, names: MatchNames) -> list[str]:
    """What a reader must know before trusting the figures."""
    match, spec, words = timeline.match, timeline.model.spec, names.words
    unknown = [names.units[player.unit] for player in match.players if spec.heroes and player.hero not in spec.heroes]
    holds = {
        "starter": timeline.model.is_starter,
        "no_timelines": spec.timelines == 0 and not timeline.model.is_starter and match.depth != "line_up",
        "line_ups_model": spec.line_ups_only,
        "line_ups_match": match.depth == "line_up" and not spec.line_ups_only,
        "partial": 0 < len(match.players) < 2 * TEAM_SIZES[match.mode],
        "unknown_heroes": bool(unknown),
        "trained_on": match.match_id in timeline.model.trained_on,
    }
    values = {"count": len(match.players), "heroes": words.listed(unknown)}
    return [words(f"page.{note}", **values) for note, true in holds.items() if true]


def _told(event: Event, names: MatchNames) -> str:
    assert event.team is not None
    words = names.words
    if event.kind == "kill" and event.victim in names.units:
        killer = names.units.get(-1 if event.killer is None else event.killer)
        return words("event.kill" if killer else "event.death", killer=killer, victim=names.units[event.victim])
    named = event.kind == "objective" and event.name in words.phrases["taken"]
    thing = words.taken(str(event.name) if named else f"{event.kind}s")
    return words("event.took", team=names.teams[event.team], thing=thing)

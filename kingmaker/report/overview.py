"""What the report and the live page both show: the score, the curve with its events, and the parts behind it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.match.model import SIDES, TEAM_SIZES, Event
from kingmaker.pipelines.tables.matches import matches_table
from kingmaker.report.charts import line
from kingmaker.report.swings import swings
from kingmaker.report.words import MatchNames, clock, percents

Context = dict[str, Any]

REASONS = 3
LISTED_GAPS = 4


def overview(timeline: Timeline, names: MatchNames) -> Context:
    match = timeline.match
    (row,) = matches_table([match]).to_pylist()
    points = {name: values for name, values in timeline.points.items() if abs(values).max() >= 0.05}
    return {
        "row": row,
        "sides": [_side(timeline, names, row, team) for team in (0, 1)],
        "notes": caveats(timeline, names),
        "swings": swings(timeline, names),
        "starter": timeline.model.is_starter,
        "trained_on": match.match_id in timeline.model.trained_on,
        "started": timeline.started,
        "judged": not timeline.model.spec.line_ups_only,
        "in_log_odds": timeline.in_log_odds,
        "chance": timeline.chance,
        "now_s": timeline.now_s,
        "curve": _curve(timeline, names),
        "points": {name: values.round(1).tolist() for name, values in points.items()},
    }


def _curve(timeline: Timeline, names: MatchNames) -> Context:
    words, winner, t_s = names.words, timeline.match.winner, timeline.t_s.tolist()
    shown = [[f"{own}%" for own in side] for side in zip(*map(percents, timeline.chance), strict=True)]
    events = [(each.t_ms // 1000, each.team, told(each, names), each.kind) for each in timeline.events]
    caption = ["chance_note", *["marks_note"] * bool(events)]
    notes = []
    if gaps := [f"{clock(start)}–{clock(end)}" for start, end in timeline.gaps]:
        notes.append(words("page.gaps" if len(gaps) <= LISTED_GAPS else "page.many_gaps", spans=words.listed(gaps)))
    if winner is not None and (last := percents(timeline.chance[-1])[winner]) < 50:
        notes.append(words("page.upset", team=names.teams[winner], time=clock(t_s[-1]), percent=last))
    stale = {row: f"{words('page.silent')} {clock(age_s)}" for row, age_s in enumerate(timeline.stale_s) if age_s}
    rows = list(zip(names.teams, SIDES, shown, strict=True))
    return {
        "end_s": max(round(timeline.now_s), 60),
        "line": line(t_s, timeline.chance, 0.5, 0.5),
        "gaps": timeline.gaps,
        "caption": words.sentences([words(f"page.{key}", blue=names.teams[0], red=names.teams[1]) for key in caption]),
        "notes": notes,
        "tips": {"t_s": t_s, "rows": rows, "events": events, "notes": stale},
    }


def _side(timeline: Timeline, names: MatchNames, row: dict[str, Any], team: int) -> Context:
    side = SIDES[team]
    label = names.words(f"sides.{side}_side") if timeline.match.game != "dota2" else names.sides[team]
    return {
        "team": team,
        "colour": side,
        "name": names.teams[team],
        "label": label if names.teams[team] != names.sides[team] else "",
        "won": timeline.match.winner == team,
        "score": dict(_score(timeline, row, team)),
        "percent": percents(timeline.chance[-1])[team],
        "reasons": reasons(timeline, team, -1),
        "heroes": [names.units[player.unit] for player in timeline.match.players if player.team == team],
        "bans": [names.hero(hero) for hero in row[f"{side}_bans"] or ()],
    }


def _score(timeline: Timeline, row: dict[str, Any], team: int) -> Iterator[tuple[str, str]]:
    """Totals. Where only a lead is known, it stands on the side that has it."""
    for name in ("kills", "towers", "gold"):
        stated, (totals, lead) = [row[f"{side}_{name}"] for side in SIDES], timeline.latest(name)
        if timeline.match.finished and None not in stated:
            totals = np.array(stated)
        whole = not np.isnan(totals).any()
        if not np.isnan(amount := totals[team] if whole else lead * (1 - 2 * team)):
            text = f"{amount / 1000:.1f}k" if name == "gold" and amount >= 1000 else f"{amount:z.0f}"
            yield name, text if whole or not amount else f"+{text}" * bool(amount > 0)


def reasons(timeline: Timeline, team: int, row: int) -> list[tuple[str, float]]:
    """The parts that most favour a side at one frame, and their points."""
    gains = sorted(((points[row] * (1 - 2 * team), name) for name, points in timeline.points.items()), reverse=True)
    return [(name, points) for points, name in gains[:REASONS] if points >= 1]


def caveats(timeline: Timeline, names: MatchNames) -> list[str]:
    """What a reader must know before trusting the figures."""
    match, spec, words = timeline.match, timeline.model.spec, names.words
    unknown = [names.units[player.unit] for player in match.players if spec.heroes and player.hero not in spec.heroes]
    unweighed = sorted(timeline.model.unweighed(timeline.frames))
    holds = {
        "starter": timeline.model.is_starter,
        "no_timelines": spec.timelines == 0 and not timeline.model.is_starter and timeline.started,
        "line_ups_model": spec.line_ups_only,
        "line_ups_match": match.finished and not timeline.started and not spec.line_ups_only,
        "unweighed": bool(unweighed),
        "partial": 0 < len(match.players) < 2 * TEAM_SIZES[match.mode],
        "unknown_heroes": bool(unknown),
        "trained_on": match.match_id in timeline.model.trained_on,
    }
    values = {"count": len(match.players), "heroes": words.listed(unknown), "columns": words.listed(unweighed)}
    return [words(f"page.{note}", **values) for note, true in holds.items() if true]


def told(event: Event, names: MatchNames) -> str:
    words, killer = names.words, names.units.get(-1 if event.killer is None else event.killer)
    if event.kind == "kill" and event.victim in names.units:
        return words("event.kill" if killer else "event.death", killer=killer, victim=names.units[event.victim])
    assert event.team is not None
    named = event.kind == "objective" and event.name in words.phrases["taken"]
    thing = words.taken(str(event.name) if named else f"{event.kind}s")
    return words("event.took", team=killer or names.teams[event.team], thing=thing)

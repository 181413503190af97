"""Win probabilities, plays and the biggest swings of matches of any games, as tables."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from kingmaker.analysis.plays import Play, can_value, plays
from kingmaker.analysis.timeline import Timeline
from kingmaker.api.inputs import Given, model_for
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.match.model import SIDES, Match
from kingmaker.pipelines.tables.frames import frames
from kingmaker.report.swings import swings
from kingmaker.report.words import MatchNames, Words

_BATCH = 500  # matches
SWINGS = pa.schema(
    [
        ("match_id", pa.string()),
        ("start_s", pa.int32()),
        ("end_s", pa.int32()),
        ("team", pa.string()),  # the side that gained; `before` and `after` are its chances
        ("before", pa.float64()),
        ("after", pa.float64()),
        ("cause", pa.string()),
    ]
)
PLAYS = pa.schema(
    [
        ("match_id", pa.string()),
        ("t_s", pa.float64()),
        ("kind", pa.string()),
        ("team", pa.string()),
        ("hero", pa.int32()),
        ("blue_points", pa.float64()),
        ("hero_name", pa.string()),
        ("name", pa.string()),  # of an objective
    ]
)


def predictions(matches: Sequence[Match], given: Given = None) -> pa.Table:
    """From the given model, or else each game's champion. A group that a game's model lacks is null."""
    tables = []
    for (game, mode), own in grouped(matches, lambda match: (match.game, match.mode)).items():
        model = model_for("joint", given, game, mode)
        if model.is_starter:
            notice(f"The {game} figures are the built-in starter's; `kingmaker train joint` refines it")
        if model.spec.line_ups_only:
            notice(f"The {game} model was trained on line-ups alone, so it predicts only before the game")
        elif bare := sum(match.depth == "line_up" for match in own):
            notice(f"{bare:,} of the {game} matches came with no timeline, so only their line-ups are judged")
        unweighed: set[str] = set()
        heroes = {player.hero for match in own for player in match.players}
        if model.spec.heroes and (unknown := sorted(heroes.difference(model.spec.heroes))):
            notice(f"The {game} model has not seen these heroes, and counts them as average: {str(unknown)[1:-1]}")
        for table in (frames(own[start : start + _BATCH]) for start in range(0, len(own), _BATCH)):
            tables.append(model.predict(table))
            unweighed |= model.unweighed(table)
        if unweighed:
            notice(f"The {game} model was not trained on {', '.join(sorted(unweighed))}, and gives that no weight")
    return pa.concat_tables(tables, promote_options="default")


def valued_plays(matches: Sequence[Match], given: Given = None, hero_list: str | None = None) -> pa.Table:
    timed, tables = [match for match in matches if match.depth != "line_up"], []
    if not timed:
        raise KingmakerError("plays need a timeline, and these matches came with only their line-ups and results")
    if len(timed) < len(matches):
        notice(f"Left out {len(matches) - len(timed):,} of the matches, which came with no timeline")
    for (game, mode), own in grouped(timed, lambda match: (match.game, match.mode)).items():
        model = model_for("joint", given, game, mode)
        if not can_value(model):
            raise KingmakerError(
                f"this {game} model has no chance between frames; train the default preset, or use `starter`"
            )
        if model.spec.timelines == 0:
            notice(f"The {game} plays are valued as the starter does: by the gold that they pay, and objectives at 0")
        for start in range(0, len(own), _BATCH // 5):
            timelines = Timeline.of_each(own[start : start + _BATCH // 5], model)
            for timeline, found in zip(timelines, plays(timelines), strict=True):
                tables.append(model.marked(_plays_table(timeline.match, found, hero_list)))
    return pa.concat_tables(tables, promote_options="default")


def _plays_table(match: Match, found: list[Play], hero_list: str | None) -> pa.Table:
    heroes, names = {player.unit: player.hero for player in match.players}, MatchNames(match, Words("en", hero_list))
    rows = [
        (match.match_id, t_s, kind, team if team is None else SIDES[team], hero, points, name, event and event.name)
        for t_s, kind, team, unit, points, event in found
        for hero, name in [(None, None) if unit is None else (heroes[unit], names.units[unit])]
    ]
    return pa.table(list(zip(*rows, strict=True)), PLAYS) if rows else PLAYS.empty_table()


def explanations(matches: Sequence[Match], model: Given, count: int, language: str) -> pa.Table:
    words, joint = Words(language), functools.cache(functools.partial(model_for, "joint", model))
    rows = [
        swing._asdict() | {"match_id": match.match_id, "team": SIDES[swing.team]}
        for match in matches
        for swing in swings(Timeline.of(match, joint(match.game, match.mode)), MatchNames(match, words), count)
    ]
    return pa.Table.from_pylist(rows, SWINGS)

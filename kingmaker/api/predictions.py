"""Win probabilities and the biggest swings of matches of any games, as tables."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from kingmaker.analysis.timeline import Timeline
from kingmaker.api.inputs import Given, model_for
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


def explanations(matches: Sequence[Match], model: Given, count: int, language: str) -> pa.Table:
    words, joint = Words(language), functools.cache(functools.partial(model_for, "joint", model))
    rows = [
        swing._asdict() | {"match_id": match.match_id, "team": SIDES[swing.team]}
        for match in matches
        for swing in swings(Timeline.of(match, joint(match.game, match.mode)), MatchNames(match, words), count)
    ]
    return pa.Table.from_pylist(rows, SWINGS)

"""Rating the players of matches and scoreboards, with the reasons."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.scoreboards.reader import Scoreboard
from kingmaker.pipelines.match.box_scores import INDICATORS, groups, stat_lines, usable
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.matches import matches_table, players_table
from kingmaker.training.rating.formula import Rater

PUBLISHED = "published"
CONTRIBUTIONS = tuple(f"contribution_{name}" for name in (*INDICATORS, "context"))
RATED = pa.schema(
    [
        *((name, pa.float64()) for name in ("predicted_rating", "base_rating", *CONTRIBUTIONS)),
        ("best", pa.bool_()),
        ("problem", pa.string()),
    ]
)
_PLAYER = ("game", "match_id", "team", "unit", "hero", "hero_name", "role", *INDICATORS, "rating")


def rate_lines(lines: pa.Table, model: Rater) -> pa.Table:
    """`RATED` for each line. The base and the contributions add up to the rating; all are null beside a problem."""
    if not len(lines):
        return RATED.empty_table()
    whole, (base, added, context) = usable(lines), model.explain(lines)
    parts = np.column_stack([np.full(len(lines), base), added, context])
    ratings = np.where(whole, parts.sum(1), -np.inf)
    side = groups(lines)[1]
    top = np.full(side.max() + 1, -np.inf)
    np.maximum.at(top, side, ratings)
    numbers = [pa.array(column, mask=~whole) for column in (ratings, *parts.T)]
    return pa.table([*numbers, pa.array(whole & (ratings == top[side])), lines["problem"]], RATED)


def rate_matches(matches: Sequence[Match], model: Rater, heroes: HeroNames | None = None) -> pa.Table:
    """A row for each player of these matches of one game, in their order, with `RATED` added."""
    players = players_table(matches)
    if matches:
        seen = {player.hero: player.hero_name for match in matches for player in match.players if player.hero_name}
        names = heroes or HeroNames(matches[0].game, seen=seen)
        named = [player.hero_name or names.name(player.hero) for match in matches for player in match.players]
        players = players.drop_columns("hero_name").append_column("hero_name", pa.array(named, pa.string()))
    return _beside(players.select(_PLAYER), rate_lines(stat_lines(players, matches_table(matches)), model))


def rate_scoreboard(board: Scoreboard, model: Rater) -> pa.Table:
    """The scoreboard's own columns, with `RATED` added."""
    return _beside(board.cells, rate_lines(board.lines, model))


def _beside(table: pa.Table, rated: pa.Table) -> pa.Table:
    """A file that was rated before has its old ratings replaced."""
    kept = {name: table[name] for name in table.column_names if name not in RATED.names}
    return pa.table(kept | {name: rated[name] for name in RATED.names})

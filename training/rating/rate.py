"""Rating the players of matches and scoreboards, with the reasons."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from pipelines.box_scores import INDICATORS
from pipelines.errors import KingmakerError
from pipelines.heroes import HeroNames
from pipelines.lines import groups, lines_of, usable
from pipelines.match import Match
from pipelines.progress import notice
from pipelines.scoreboards.reader import Scoreboard
from pipelines.tables import matches_table, players_table
from training.rating.formula import Formula, Rater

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


def load_rater(uri: str | None = None, game: str = "hok", mode: str = "5v5") -> Rater:
    """`published`, the model at `uri`, or the champion. Honor of Kings 5v5 with no champion gets `published`."""
    if uri == PUBLISHED:
        return Formula()
    from training.registry import NotRegisteredError, load_model

    try:
        return cast(Rater, load_model("rating", uri, game, mode))
    except NotRegisteredError as error:
        if uri is not None:
            raise
        if (game, mode) != ("hok", "5v5"):
            raise KingmakerError(
                f"no rating model is registered for {game} {mode}. Pass `--model published` to use Honor of Kings' "
                f"formula, or fit one on rated rows with `kingmaker train rating --game {game} --data SCOREBOARD`"
            ) from error
    notice(
        "No rating model is registered, so the published formula is used; `kingmaker train rating` fits a better one"
    )
    return Formula()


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
    return _beside(players.select(_PLAYER), rate_lines(lines_of(players, matches_table(matches)), model))


def rate_scoreboard(board: Scoreboard, model: Rater) -> pa.Table:
    """The scoreboard's own columns, with `RATED` added."""
    return _beside(board.cells, rate_lines(board.lines, model))


def _beside(table: pa.Table, rated: pa.Table) -> pa.Table:
    """A file that was rated before has its old ratings replaced."""
    kept = {name: table[name] for name in table.column_names if name not in RATED.names}
    return pa.table(kept | {name: rated[name] for name in RATED.names})

"""Rating whatever a user names: matches, their dumps, scoreboards or a mix."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from kingmaker.api.inputs import Given, Raw, matches_in, model_for
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.ingest.scoreboards.reader import read_scoreboard
from kingmaker.pipelines.ingest.sheets.cells import is_scoreboard
from kingmaker.pipelines.match.model import Match
from kingmaker.training.rating.formula import Formula, Rater
from kingmaker.training.rating.rate import PUBLISHED, rate_matches, rate_scoreboard
from kingmaker.training.registry.loading import has_champion

NOTICES = 50  # of one kind, for one scoreboard or all the dumps


class Ratings(NamedTuple):
    """Of one scoreboard, or of the dumps of one game and mode. The lists have an entry for each row of `table`."""

    source: str
    model: str
    table: pa.Table
    sides: list[str]  # the match and team, in words; empty where a scoreboard has neither
    names: list[str]


def rate_files(
    locations: Sequence[str], uri: str | None = None, game: str | None = None, hero_list: str | None = None
) -> list[Ratings]:
    """Whatever cannot be rated is named in a notice. `game` is the scoreboards', and picks among the dumps."""
    rater = functools.cache(functools.partial(_rater, uri))
    boards = [each for each in locations if is_scoreboard(each)]
    rated = [_scoreboard(each, rater(game or "hok", "5v5"), HeroNames(game or "hok", hero_list)) for each in boards]
    if dumps := [each for each in locations if each not in boards]:
        matches, rejects = read_matches(dumps)
        _tell([f"{reject.path} is left out: {reject.reason}: {reject.detail}" for reject in rejects])
        _tell([f"match {match.match_id} is left out: it lists no player" for match in matches if not match.players])
        matches = [match for match in matches if match.players and game in (None, match.game)]
        for each in grouped(matches, lambda match: (match.game, match.mode)).values():
            rated.append(_dumps(each, rater(each[0].game, each[0].mode), hero_list))
    if not rated:
        wanted = f"{game} match" if game else "match"
        raise KingmakerError(f"found no {wanted} in {', '.join(locations)}; give each scoreboard by its own name")
    if all(each.table["predicted_rating"].null_count == len(each.table) for each in rated):
        problem = rated[0].table["problem"][0]
        raise KingmakerError(f"no player can be rated, since each needs all seven indicators; the first has: {problem}")
    return rated


def one_table(rated: Sequence[Ratings]) -> pa.Table:
    """Several sources get a `file` column, and a column that they type differently becomes text."""
    if len(rated) == 1:
        return rated[0].table
    types = grouped((field for each in rated for field in each.table.schema), lambda field: field.name)
    mixed = {name for name, fields in types.items() if len({field.type for field in fields}) > 1}
    tables = []
    for each in rated:
        columns = zip(each.table.column_names, each.table.columns, strict=True)
        typed = {name: column.cast(pa.string()) if name in mixed else column for name, column in columns}
        tables.append(pa.table({"file": pa.repeat(each.source, len(each.table))} | typed))
    return pa.concat_tables(tables, promote_options="default")


def _scoreboard(location: str, model: Rater, heroes: HeroNames) -> Ratings:
    board = read_scoreboard(location, heroes)
    problems = zip(board.places, board.names, board.lines["problem"].to_pylist(), strict=True)
    _tell([f"{place}{name and f' ({name})'} is not rated: {problem}" for place, name, problem in problems if problem])
    if model.label == "context":
        _tell([f"{fault}, so it is not used" for fault in board.ignored])
    sides = zip(board.lines["match_id"].to_pylist(), board.lines["team"].to_pylist(), strict=True)
    names = [
        f"{place.rpartition(', ')[2]} {name}".strip() for place, name in zip(board.places, board.names, strict=True)
    ]
    return Ratings(location, model.label, rate_scoreboard(board, model), [_side(*each) for each in sides], names)


def _dumps(matches: list[Match], model: Rater, hero_list: str | None) -> Ratings:
    game = matches[0].game
    if game != "hok" and model.label == "published":
        notice(f"The published formula was fitted on Honor of Kings; for {game} it is only a rough guide")
    table = rate_matches(matches, model, HeroNames(game, hero_list))
    rows = table.select(["match_id", "team", "hero_name", "problem"]).to_pylist()
    unrated = grouped((row for row in rows if row["problem"]), lambda row: (row["match_id"], row["problem"]))
    _tell(
        f"match {match_id}: {', '.join(row['hero_name'] for row in own)} not rated: {problem}"
        for (match_id, problem), own in unrated.items()
    )
    sides, names = [_side(row["match_id"], row["team"]) for row in rows], table["hero_name"].to_pylist()
    return Ratings(f"{game} {matches[0].mode} dumps", model.label, table, sides, names)


def _side(match_id: str, team: str) -> str:
    return ", ".join(filter(None, (match_id and f"match {match_id}", team)))


def _tell(found: Iterable[str]) -> None:
    lines = list(found)
    for line in lines[:NOTICES] + [f"and {len(lines) - NOTICES:,} more like these"] * (len(lines) > NOTICES):
        notice(line)


def ratings(raw: Raw, model: Given) -> pa.Table:
    """A scoreboard is of Honor of Kings, unless a loaded model is of another game."""
    if isinstance(raw, str | os.PathLike) and is_scoreboard(os.fspath(raw)):
        spec = getattr(model, "spec", None)
        game, mode = (spec.game, spec.mode) if spec else ("hok", "5v5")
        return rate_scoreboard(read_scoreboard(os.fspath(raw), HeroNames(game)), _rater(model, game, mode))
    kinds = grouped(matches_in(raw), lambda match: (match.game, match.mode)).values()
    return pa.concat_tables(rate_matches(own, _rater(model, own[0].game, own[0].mode)) for own in kinds)


def _rater(model: Given, game: str, mode: str) -> Rater:
    """Honor of Kings 5v5 with no champion gets `published`, which needs no PyTorch."""
    if model is None and not has_champion("rating", game, mode):
        if (game, mode) != ("hok", "5v5"):
            raise KingmakerError(
                f"no rating model is registered for {game} {mode}. Pass `--model published` to use Honor of Kings' "
                f"formula, or fit one on rated rows with `kingmaker train rating --game {game} --data SCOREBOARD`"
            )
        notice(
            "No rating model is registered, so the published formula is used; "
            "`kingmaker train rating` fits a better one"
        )
        model = PUBLISHED
    return Formula() if model == PUBLISHED else model_for("rating", model, game, mode)

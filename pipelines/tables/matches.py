"""The `matches` and `players` tables."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from operator import attrgetter

import numpy as np
import pyarrow as pa
from msgspec.structs import asdict

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.ingest.reconciliation import box_score_total, event_counts
from kingmaker.pipelines.match import box_scores
from kingmaker.pipelines.match.model import SIDES, Array, Match, Player, flattened
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.positions import positions

Splits = Sequence[str | None] | None  # one for each match


def played_on(match: Match) -> date | None:
    return None if match.started_at is None else datetime.fromtimestamp(match.started_at, UTC).date()


def matches_table(matches: Sequence[Match], splits: Splits = None) -> pa.Table:
    rows = []
    for match, split in zip(matches, splits or [None] * len(matches), strict=True):
        row = asdict(match) | {
            "winner": None if match.winner is None else SIDES[match.winner],
            "duration_s": None if match.duration_ms is None else match.duration_ms / 1000,
            "split": split,
            "depth": match.depth,
            "date": played_on(match),
        }
        for name, (blue, red) in _totals(match).items():
            row[f"blue_{name}"], row[f"red_{name}"] = blue, red
        for team, side in enumerate(SIDES):
            line_up = [player.hero for player in match.players if player.team == team]
            choices = [choice for choice in match.draft if choice.team == team]
            row[f"{side}_team"] = match.team_names[team]
            row[f"{side}_team_id"] = match.team_ids[team]
            row[f"{side}_picks"] = [choice.hero for choice in choices if choice.picked] or line_up or None
            row[f"{side}_bans"] = [choice.hero for choice in choices if not choice.picked] or None
        rows.append(row)
    return pa.Table.from_pylist(rows, schemas.MATCHES)


def _totals(match: Match) -> dict[str, tuple[int, int]]:
    """The source's own, else the box score's, else those of a log that runs to the end."""
    totals = dict(match.totals)
    for name in ("gold", "kills"):
        if name not in totals and (total := box_score_total(match, name)):
            totals[name] = total
    names = {"kills", "towers", *GAMES[match.game].objectives}.intersection(match.logged) - totals.keys()
    if names and match.recorded_ms is None:
        counts = event_counts(match)
        totals |= {name: (counts[name, 0], counts[name, 1]) for name in names}
    return totals


def match_columns(matches: Sequence[Match], splits: Splits, owner: Array) -> dict[str, pa.Array]:
    """The columns that say which match a row is of. `owner` is each row's place in `matches`."""
    values = {name: [getattr(match, name) for match in matches] for name in ("game", "mode", "match_id")}
    values["split"] = list(splits or [None] * len(matches))
    return {name: pa.array(each, pa.string()).take(owner) for name, each in values.items()}


def field_columns(structs: Sequence[object], **types: pa.DataType) -> dict[str, pa.Array]:
    return {name: pa.array(list(map(attrgetter(name), structs)), kind) for name, kind in types.items()}


def players_table(matches: Sequence[Match], splits: Splits = None) -> pa.Table:
    players, owner = flattened(matches, "players")
    columns = match_columns(matches, splits, owner)
    names = [player.hero_name or _hero_name(match.game, player) for match in matches for player in match.players]
    columns["hero_name"] = pa.array(names, pa.string())
    columns["team"] = pa.array([SIDES[player.team] for player in players], pa.string())
    box = dict(zip(box_scores.INDICATORS, box_scores.indicators(matches).T, strict=True))
    columns |= {name: pa.array(values, mask=np.isnan(values)) for name, values in box.items()}
    shares = np.column_stack([box["gold_share"], box["damage_share"], box["damage_taken_share"]])
    columns["position"] = pa.array(positions(matches, shares), pa.string())
    columns |= field_columns(players, **{each.name: each.type for each in schemas.PLAYERS if each.name not in columns})
    return pa.table(columns, schemas.PLAYERS)


def _hero_name(game: str, player: Player) -> str | None:
    """In the language of the game's other sources."""
    english, chinese = GAMES[game].heroes.get(player.hero, (None, None))
    return chinese or english if game == "hok" else english or chinese

"""The `matches` and `players` tables."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.ingest.reconciliation import box_score_total, event_counts
from kingmaker.pipelines.match import box_scores
from kingmaker.pipelines.match.model import SIDES, Array, Match, Player
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.positions import positions


def played_on(match: Match) -> date | None:
    return None if match.started_at is None else datetime.fromtimestamp(match.started_at, UTC).date()


def matches_table(matches: Sequence[Match], splits: Sequence[str | None] | None = None) -> pa.Table:
    rows = []
    for match, split in zip(matches, splits or [None] * len(matches), strict=True):
        row: dict[str, Any] = {
            "game": match.game,
            "mode": match.mode,
            "match_id": match.match_id,
            "source": match.source,
            "winner": None if match.winner is None else SIDES[match.winner],
            "duration_s": None if match.duration_ms is None else match.duration_ms / 1000,
            "split": split,
            "depth": match.depth,
            "finished": match.finished,
            "date": played_on(match),
            "patch": match.patch,
            "league": match.league,
            "series_id": match.series_id,
            "series_game": match.series_game,
            "repairs": match.repairs,
        }
        for name, (blue, red) in _totals(match).items():
            row[f"blue_{name}"], row[f"red_{name}"] = blue, red
        for team, side in enumerate(SIDES):
            players = [player for player in match.players if player.team == team]
            picks, bans = (
                [d.hero for d in match.draft if d.team == team and d.picked == kind] for kind in (True, False)
            )
            row[f"{side}_team"] = match.team_names[team]
            row[f"{side}_team_id"] = match.team_ids[team]
            row[f"{side}_picks"] = picks or [player.hero for player in players] or None
            row[f"{side}_bans"] = bans or None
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


def match_columns(matches: Sequence[Match], splits: Sequence[str | None] | None, owner: Array) -> dict[str, pa.Array]:
    """The columns that say which match a row is of. `owner` is each row's place in `matches`."""
    values = {name: [getattr(match, name) for match in matches] for name in ("game", "mode", "match_id")}
    values["split"] = list(splits or [None] * len(matches))
    return {name: pa.array(each, pa.string()).take(owner) for name, each in values.items()}


def players_table(matches: Sequence[Match], splits: Sequence[str | None] | None = None) -> pa.Table:
    players = [player for match in matches for player in match.players]
    owner = np.repeat(np.arange(len(matches)), [len(match.players) for match in matches])
    columns = match_columns(matches, splits, owner)
    names = [player.hero_name or _hero_name(match.game, player) for match in matches for player in match.players]
    columns["hero_name"] = pa.array(names, pa.string())
    columns["team"] = pa.array([SIDES[player.team] for player in players], pa.string())
    indicators = np.concatenate([np.empty((0, 7)), *map(box_scores.indicators, matches)])
    for name, values in list(zip(box_scores.INDICATORS, indicators.T, strict=True))[3:]:
        columns[name] = pa.array(values, from_pandas=True)
    shares = [box_scores.INDICATORS.index(f"{name}_share") for name in ("gold", "damage", "damage_taken")]
    columns["position"] = pa.array(positions(matches, indicators[:, shares]), pa.string())
    for field in schemas.PLAYERS:
        if field.name not in columns:
            columns[field.name] = pa.array(list(map(attrgetter(field.name), players)), field.type)
    return pa.table(columns).select(schemas.PLAYERS.names)


def _hero_name(game: str, player: Player) -> str | None:
    """In the language of the game's other sources."""
    english, chinese = GAMES[game].heroes.get(player.hero, (None, None))
    return chinese or english if game == "hok" else english or chinese

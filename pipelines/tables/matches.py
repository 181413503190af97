"""The `matches` and `players` tables."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.match import box_scores
from kingmaker.pipelines.match.model import SIDES, TEAM_SIZES, Match
from kingmaker.pipelines.tables import schemas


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
        }
        for team, side in enumerate(SIDES):
            players = [player for player in match.players if player.team == team]
            picks, bans = (
                [d.hero for d in match.draft if d.team == team and d.picked == kind] for kind in (True, False)
            )
            row[f"{side}_team"] = match.team_names[team]
            row[f"{side}_picks"] = picks or [player.hero for player in players] or None
            row[f"{side}_bans"] = bans or None
            for name in schemas.LEADS:
                row[f"{side}_{name}"] = _total(match, name, team, players)
        rows.append(row)
    return pa.Table.from_pylist(rows, schemas.MATCHES)


def _total(match: Match, name: str, team: int, players: list[Any]) -> int | None:
    """The source's own total, else the box score's, else the events'."""
    if name in match.totals:
        return match.totals[name][team]
    amounts = [getattr(player, name, None) for player in players]
    if len(amounts) == TEAM_SIZES[match.mode] and None not in amounts:
        return int(sum(amounts))  # type: ignore[arg-type]
    if name in match.logged:
        return sum(event.kind == name[:-1] and event.team == team for event in match.events)
    return None


def players_table(matches: Sequence[Match], splits: Sequence[str | None] | None = None) -> pa.Table:
    players = [player for match in matches for player in match.players]
    owner = np.repeat(np.arange(len(matches)), [len(match.players) for match in matches])
    columns = {
        name: pa.array([getattr(match, name) for match in matches], pa.string()).take(owner)
        for name in ("game", "mode", "match_id")
    }
    columns["split"] = pa.array(splits or [None] * len(matches), pa.string()).take(owner)
    columns["team"] = pa.array([SIDES[player.team] for player in players], pa.string())
    indicators = np.concatenate([np.empty((0, 7)), *map(box_scores.indicators, matches)])
    for name, values in list(zip(box_scores.INDICATORS, indicators.T, strict=True))[3:]:
        columns[name] = pa.array(values, from_pandas=True)
    for field in schemas.PLAYERS:
        if field.name not in columns:
            columns[field.name] = pa.array([getattr(player, field.name) for player in players], field.type)
    return pa.table(columns).select(schemas.PLAYERS.names)

"""Kingmaker's own format: a JSON header and a Parquet file of ticks, with one stem."""

import difflib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import asdict, replace

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.paths import stem
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import Event, LoggedEnd, Match, Player

from .record import BODY, HEADER, Int, Message, Number, Record, Wrapped, text_id, unix_seconds

NAME = "ticks"
KEYS = ("format", "tick_ms")
FORMAT = "kingmaker-ticks/1"

_Side = Literal["blue", "red"]
_TEAMS = {"blue": 0, "red": 1, None: None}


class _Player(Player, kw_only=True):
    team: _Side  # type: ignore[assignment]

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if isinstance(value, int | float) and not abs(value) <= limits.MAGNITUDE:
                raise ValueError(f"{name} is absurdly large")


class _Event(Message):
    t_ms: Number
    kind: Literal["kill", "tower", "objective"]
    team: _Side | None = None
    name: str | None = None
    killer: Int | None = None
    victim: Int | None = None
    assists: tuple[Int, ...] | None = None


class _Header(Message):
    game: str
    match_id: str | int
    players: list[_Player]
    mode: str = "5v5"
    winner: _Side | None = None
    finished: bool | None = None
    duration_ms: Int | None = None
    started_at: float | str | None = None
    patch: str | None = None
    league: str | None = None
    series_id: str | int | None = None
    blue_team: str | None = None
    red_team: str | None = None
    events: list[_Event] | None = None
    logged: tuple[str, ...] | None = None


def read(document: bytes, path: str) -> Record:
    given = msgspec.json.decode(document, type=dict[str, Any])
    version = given.get("format")
    if not str(version).startswith("kingmaker-ticks"):
        raise Wrapped
    if version != FORMAT:
        raise Rejected("bad_document", f"the format is {version!r}; this release reads {FORMAT!r}")
    unused = _unused(given, ("format", "tick_ms", *_Header.__struct_fields__))
    if misspelt := [f"{key} for {near}" for key, near in unused.items() if near in ("winner", "events")]:
        raise Rejected("bad_document", f"the header seems to have {', '.join(misspelt)}; rename or remove that key")
    header = msgspec.convert(given, _Header, strict=False)
    for key, kind in (("players", _Player), ("events", _Event)):
        unused |= _unused({name for each in given.get(key) or () for name in each}, kind.__struct_fields__)
    if header.match_id == "":
        raise Rejected("bad_document", "match_id is empty; give the match an id")
    players = [msgspec.convert(asdict(each) | {"team": _TEAMS[each.team]}, Player) for each in header.players]
    match = Match(
        game=header.game,
        match_id=str(header.match_id),
        source=NAME,
        mode=header.mode,
        winner=_TEAMS[header.winner],
        finished=header.winner is not None if header.finished is None else header.finished,
        duration_ms=header.duration_ms,
        started_at=_started_at(header.started_at),
        patch=header.patch,
        league=header.league,
        series_id=text_id(header.series_id),
        team_names=(header.blue_team, header.red_team),
        players=players,
        events=[
            Event(round(e.t_ms), e.kind, _TEAMS[e.team], e.name, e.killer, e.victim, assists=e.assists)
            for e in header.events or ()
        ],
        logged=_logged(header),
    )
    if header.game not in GAMES:
        raise Rejected("unsupported_game", f"the game is {header.game!r}; use {', '.join(GAMES)}", match.match_id)
    return Record(match, HEADER, stem(path), notice=_notice("keys", unused))


def _unused(given: Iterable[str], known: Sequence[str]) -> dict[str, str | None]:
    """Each name that is not read, and the absent one that it may be a misspelling of."""
    absent = sorted(set(known).difference(given))
    strange = sorted(set(given).difference(known))
    return {name: next(iter(difflib.get_close_matches(name.lower(), absent, 1, 0.8)), None) for name in strange}


def _notice(what: str, unused: dict[str, str | None]) -> str | None:
    names = [f"{name} (did you mean {near}?)" if near else name for name, near in unused.items()]
    return f"these {what} are not used: {', '.join(names)}" if names else None


def read_rows(parquet: bytes, path: str) -> Record:
    file = pq.ParquetFile(pa.BufferReader(parquet))
    names = [name for name in file.schema_arrow.names if name in ticks.COLUMNS]
    if "t_ms" not in names and "unit" not in names:
        raise Rejected("not_a_match", "Parquet without a tick dump's columns; move it out of the input")
    if file.metadata.num_rows > limits.TICK_ROWS:
        raise Rejected("over_limit", f"more than {limits.TICK_ROWS:,} rows; store one match in each file")
    text = [name for name in names if name in ticks.CODES]
    table = pq.ParquetFile(pa.BufferReader(parquet), metadata=file.metadata, read_dictionary=text).read(names, False)
    match = Match(game="", match_id="", source=NAME, ticks=ticks.from_table(table))
    unused = _unused([name for name in file.schema_arrow.names if not name.startswith("__")], ticks.COLUMNS)
    return Record(match, BODY, stem(path), notice=_notice("columns", unused))


def join(parts: list[Match]) -> Match:
    if len(parts) == 1:
        raise Rejected("missing_ticks", "the header's Parquet file is missing or was rejected; add it, with one stem")
    header, rows = parts[0], parts[1].ticks
    assert rows is not None
    heroes = np.flatnonzero(rows["kind"] == ticks.HERO)
    listed = [player.unit << 2 | player.team for player in header.players]
    strangers = heroes[~np.isin(rows["unit"][heroes].astype(np.int64) << 2 | rows["team"][heroes] & 3, listed)]
    if len(strangers):
        unit = rows["unit"][strangers[0]]
        raise Rejected("bad_line_up", f"hero unit {unit} is not in the header, or on another team")
    last_ms = int(rows["t_ms"][-1])
    end_ms = header.duration_ms or max([last_ms, *(event.t_ms for event in header.events)])
    fallen = np.flatnonzero((rows["kind"] == ticks.CRYSTAL) & (rows["hp"] <= 0) & (rows["team"] >= 0))
    ending = LoggedEnd(int(rows["t_ms"][fallen[0]]), 1 - int(rows["team"][fallen[0]])) if len(fallen) else None
    return replace(header, ticks=rows, duration_ms=end_ms, ending=ending)


def _logged(header: _Header) -> tuple[str, ...]:
    if header.logged is not None:
        return header.logged
    # A recording of one side, with an empty list, says nothing of the score.
    if header.events is None or len({player.team for player in header.players}) < 2:
        return ()
    return ("kills", "towers", *(GAMES["arena"].objectives if header.game == "arena" else ()))


def _started_at(moment: float | str | None) -> int | None:
    if isinstance(moment, str):
        parsed = datetime.fromisoformat(moment)
        moment = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return unix_seconds(moment)

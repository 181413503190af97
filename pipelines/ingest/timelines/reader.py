"""From a timeline table's columns to a record for each of its matches."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from datetime import date
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.sheets import values
from kingmaker.pipelines.ingest.sources.record import PIECE, Record
from kingmaker.pipelines.ingest.timelines import columns
from kingmaker.pipelines.ingest.timelines.columns import Column
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.ingest.timelines.files import Cells, tables_in
from kingmaker.pipelines.ingest.timelines.headers import HEROES, TIMES, WINNERS, field_of
from kingmaker.pipelines.match.model import SIDE_FIELDS, Array, Match, Player, Series

NAME = "table"
_GAMES = {name: f"{name} {plain(game.title)}" for name, game in GAMES.items()}
_GAMES |= {
    "hok": "hok honorofkings kpl 王者荣耀 王者",
    "lol": "lol leagueoflegends league 英雄联盟",
    "dota2": "dota2 dota",
}
_SIDES = {0: "blue blueside radiant camp1 100 蓝 蓝方", 1: "red redside dire camp2 200 红 红方"}
_UNITS_S = {"t_s": 1.0, "t_ms": 0.001, "minute": 60.0, "time": None}
_TEXTS = ("mode", "patch", "league", "blue_team", "red_team", "winner", *HEROES)
_hero_names = cache(HeroNames)


def records(data: bytes, config: TableConfig) -> list[Record | Rejected]:
    """Empty if the file is no timeline table. A bad cell costs only its own match."""
    return [each for cells in tables_in(data, config) for each in _Table(cells, config).records()]


def join(parts: list[Match]) -> Match:
    """A match's rows may lie in several files. Where two give a value, the first, which is the richer, is believed."""
    if len(parts) == 1:
        return parts[0]
    given = [series for part in reversed(parts) for series in part.series]
    t_ms = np.unique(np.concatenate([np.empty(0, np.int32), *(series.t_ms for series in given)]))
    merged: dict[str, Array] = {}
    for series in given:
        for name, rows in series.values.items():
            at = t_ms.searchsorted(series.t_ms)
            block = merged.setdefault(name, np.full((len(t_ms), rows.shape[1]), np.nan, np.float32))
            block[at] = np.where(np.isnan(rows), block[at], rows)
    best = parts[0]
    return _ended(best, Series(t_ms, merged), best.duration_ms if best.finished else None)


def _ended(match: Match, series: Series, end_ms: int | None) -> Match:
    """With no length given, a match is known only as far as its last row."""
    series = series.before(end_ms)
    last_ms = max(int(series.t_ms.max(initial=0)), 0)
    match = replace(match, series=[series] * bool(series.values and len(series.t_ms)))
    if match.finished:
        return replace(match, duration_ms=end_ms, recorded_ms=last_ms if end_ms is None else None)
    return replace(match, duration_ms=last_ms)


class _Table:
    def __init__(self, cells: Cells, config: TableConfig) -> None:
        self._cells, self._game = cells, config.game
        self._given: dict[str, tuple[str, pa.Array]] = {}
        for header, column in zip(cells.headers, cells.columns, strict=True):
            if (field := field_of(header, config.columns)) in self._given:
                both = f"both {self._given[field][0]!r} and {header!r} mean {field}"
                raise Rejected("bad_table", f"{both}; remove one, or set table.columns.{header}=ignore")
            if field:
                self._given[field] = header, column
        time = next((name for name in TIMES if name in self._given), None)
        self._measures = dict(self._read_measures())
        if "match_id" not in self._given or time is None or not self._measures:
            wanted = "match_id, t_s or minute, and a lead such as gold_lead, or blue_gold and red_gold"
            raise Rejected("bad_table", f"a timeline table needs {wanted}; map other headers with table.columns")
        if "game" not in self._given and not config.game:
            raise Rejected("bad_table", f"the table names no game; give --game, one of {', '.join(GAMES)}")
        self._time = columns.seconds(*self._given[time], _UNITS_S[time])
        self._ids = columns.parsed(*self._given["match_id"], _match_id, clean=False)
        self._facts = {name: read(*self._given[name]) for name, read in _FACTS.items() if name in self._given}
        self._used = [
            self._ids,
            self._time,
            *self._facts.values(),
            *(c for each in self._measures.values() for c in each),
        ]
        named = {column.header for column in self._used} | {h for h in cells.headers if "ignore" in _mapped(h, config)}
        unused = [header for header in cells.headers if header and header not in named]
        self._notice = f"these columns are not used: {', '.join(unused)}" if unused else None

    def records(self) -> Iterator[Record | Rejected]:
        t_s, names = self._time.numbers, {name: None for name in self._ids.cells if name}
        numbers = {name: number for number, name in enumerate(names)}
        match = np.array([numbers.get(name, -1) for name in self._ids.cells], int)[self._ids.codes]
        if 2 * (match < 0).sum() > len(match):  # written once, down merged cells
            match = match[np.maximum.accumulate(np.where(match < 0, 0, np.arange(len(match))))]
        blocks = {
            name: np.column_stack([c.numbers for c in each]).astype("f4") for name, each in self._measures.items()
        }
        blank = np.isnan(np.column_stack([t_s, *blocks.values()])).all(1)
        faulty = np.any([np.isin(column.codes, list(column.faults)) for column in self._used], 0)
        order = np.lexsort((t_s, match))
        for rows in np.split(order, np.flatnonzero(np.diff(match[order])) + 1) if len(order) else ():
            match_id = self._ids.cells[self._ids.codes[rows.min()]] if match[rows[0]] >= 0 else None
            if plain(match_id or "") in values.SUMMARIES or (match_id is None and blank[rows].all()):
                continue
            try:
                if faulty[rows].any():
                    self._refuse(rows[faulty[rows]].min())
                if len(lost := rows[~blank[rows] & (np.isnan(t_s[rows]) | (match_id is None))]):
                    self._refuse(lost.min(), f"{(self._time if match_id else self._ids).header} is empty")
                yield Record(self._match(str(match_id), rows, t_s, blocks), PIECE, notice=self._notice)
            except (ValueError, KingmakerError) as error:
                yield Rejected("bad_table", str(error), match_id)
        if not names:
            yield Rejected("empty_file", "the table has a header and no match")

    def _read_measures(self) -> Iterator[tuple[str, list[Column]]]:
        """By a `Series`' names: each side's column, or one of the lead."""
        for field in self._given:
            name = field.removesuffix("_lead") if field.endswith("_lead") else field.removeprefix("blue_")
            fields = [field] if field.endswith("_lead") else [f"blue_{name}", f"red_{name}"]
            if field in _FACTS or field != fields[0] or fields[-1] not in self._given:
                continue
            read = [columns.numbers(*self._given[each], whole=name in ("gold", "xp")) for each in fields]
            if name not in SIDE_FIELDS and any(column.faults and np.isnan(column.numbers).all() for column in read):
                continue  # text, such as the coaches' names
            amounts = abs(read[0].numbers)
            if name == "gold" and not (amounts >= 100).any() and (amounts % 1 > 0).any():
                raise Rejected("bad_table", f"{read[0].header} seems to be in thousands; write 1200 or 1.2k, not 1.2")
            yield field if len(read) == 1 else name, read

    def _refuse(self, row: int, fault: str | None = None) -> None:
        fault = fault or next(c.faults[c.codes[row]] for c in self._used if c.codes[row] in c.faults)
        raise ValueError(f"{self._cells.where} {self._cells.row_numbers[row]}: {fault}")

    def _fact(self, name: str, rows: Array) -> Any:
        """What holds for the whole match may be written on any of its rows."""
        column = self._facts.get(name)
        cells = [column.cells[place] for place in np.unique(column.codes[rows])[::-1]] if column else []
        found = {plain(values.cleaned(str(cell))): cell for cell in cells if cell is not None}  # first spellings
        if column and len(found) > 1:
            raise ValueError(f"its rows differ in {column.header}; give each match an id of its own")
        return next(iter(found.values()), None)

    def _match(self, match_id: str, rows: Array, t_s: Array, blocks: dict[str, Array]) -> Match:
        fact = partial(self._fact, rows=rows)
        if not (game := fact("game") or self._game):
            raise ValueError("it names no game; give --game")
        teams, played, end_s = (fact("blue_team"), fact("red_team")), fact("date"), fact("duration_s")
        winners = {_winner(fact("winner"), teams), *map(fact, WINNERS[1:])} - {None}
        if len(winners) > 1:
            raise ValueError("its columns name different winners")
        heroes = [(slot, text) for slot, name in enumerate(HEROES) if (text := fact(name))]
        match = Match(
            game=game,
            match_id=match_id,
            source=NAME,
            mode=(fact("mode") or "5v5").lower(),
            finished=bool(winners) or end_s is not None,
            winner=winners.pop() if winners else None,
            started_at=played and (played - date(1970, 1, 1)).days * 86_400,
            patch=fact("patch"),
            league=fact("league"),
            team_names=teams,
            team_ids=(fact("blue_team_id"), fact("red_team_id")),
            series_id=fact("series_id"),
            players=[
                Player(unit=slot + 1, team=slot // 5, hero=_hero_names(game).id(text.removesuffix(".0")))
                for slot, text in heroes
            ],
        )
        # Of several rows at one time, only the first is sure to know nothing of what came after it.
        rows = rows[~np.isnan(t_s[rows])]
        t_ms, first = np.unique(np.round(1000 * t_s[rows]).astype(np.int32), return_index=True)
        known, observed = (*SIDE_FIELDS, *GAMES[game].objectives), {}
        for name, block in blocks.items():
            if not np.isnan(own := block[rows[first]]).all():
                paired = name.endswith("_lead") or name in known
                observed[name if paired else f"{name}_lead"] = own if paired else own[:, :1] - own[:, 1:]
        if len(observed) > limits.TABLE_MEASURES:
            raise ValueError(f"it has over {limits.TABLE_MEASURES} leads; leave some out with table.columns")
        return _ended(match, Series(t_ms, observed), None if end_s is None else round(1000 * end_s))


def _mapped(header: str, config: TableConfig) -> list[str]:
    return [field for given, field in config.columns.items() if values.header_key(given) == values.header_key(header)]


def _match_id(text: str) -> str:
    if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", text):
        raise ValueError("has lost digits in a spreadsheet; format that column as text, and export it again")
    return re.sub(r"^(\d+)\.0+$", r"\1", text)


def _winner(text: str | None, teams: tuple[str | None, str | None]) -> int | None:
    if text is None:
        return None
    text = unicodedata.normalize("NFKC", text)
    if named := [side for side, team in enumerate(teams) if team and plain(team) == plain(text)]:
        return named[0]
    return values.one_of(text.removesuffix(".0"), _SIDES, f"the winner {text!r} is not blue, red or one of the teams")


def _camp(text: str) -> int | None:
    return values.one_of(text.removesuffix(".0"), {None: "0", 0: "1", 1: "2"}, "is not 1 or 2")


def _each(parse: Callable[[str], Any], clean: bool = True) -> Callable[[str, pa.Array], Column]:
    return partial(columns.parsed, parse=parse, clean=clean)


_FACTS: dict[str, Callable[[str, pa.Array], Column]] = {
    "game": _each(lambda text: values.one_of(text, _GAMES, f"is not one of {', '.join(GAMES)}")),
    "date": _each(values.day),
    "duration_s": _each(values.seconds),
    "win_camp": _each(_camp),
    "blue_wins": _each(lambda text: int(not values.result(text.removesuffix(".0")))),
    "red_wins": _each(lambda text: int(values.result(text.removesuffix(".0")))),
    **dict.fromkeys(("series_id", "blue_team_id", "red_team_id"), _each(_match_id, clean=False)),
    **dict.fromkeys(_TEXTS, _each(str, clean=False)),
}

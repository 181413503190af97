"""From a scoreboard's cells to box-score lines, with every unusable row named."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import resolve
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.scoreboards.headers import NAMES, field_of, is_header
from kingmaker.pipelines.ingest.sheets import values
from kingmaker.pipelines.ingest.sheets.cells import Sheet, read_sheets
from kingmaker.pipelines.match.box_scores import INDICATORS, STAT_LINES

_NUMERIC = (*INDICATORS, "rating")
_SIDES = {True: "winners", False: "losers", None: ""}


class Scoreboard(NamedTuple):
    """Equal-length tables and lists, a row per player."""

    cells: pa.Table  # under the user's own headers: text as typed, and indicators as numbers with shares in percent
    lines: pa.Table  # `STAT_LINES`
    places: list[str]  # the file, sheet and row number, as a spreadsheet shows it
    names: list[str]  # the player and hero, where given
    ignored: list[str]  # context that could not be read, and so is not used; of any length


class _Row(NamedTuple):
    number: int
    cells: dict[str, str]  # by header
    headers: dict[str, str]  # by field
    overflows: bool

    def text(self, field: str) -> str:
        return self.cells[self.headers[field]] if field in self.headers else ""


def read_scoreboard(location: str | os.PathLike[str], heroes: HeroNames | None = None) -> Scoreboard:
    filesystem, path = resolve(location)
    with filesystem.open_input_file(path) as stream:
        sheets = read_sheets(stream.read(), os.fspath(location), is_header)
    return scoreboard_of(sheets, os.fspath(location), heroes)


def scoreboard_of(sheets: Sequence[Sheet], source: str, heroes: HeroNames | None = None) -> Scoreboard:
    """Every sheet that has a header. Match ids are made distinct between sheets."""
    context = _context_parsers(heroes or HeroNames("hok"))
    cells, lines, places, names, ignored = [], [], [], [], []
    numeric: set[str] = set()
    for sheet in sheets:
        where = f"{source}, sheet {sheet.name}" if sheet.name else source
        rows = list(_rows(sheet, where))
        texts = [{field: values.cleaned(row.text(field)) for field in NAMES} for row in rows]
        shares = values.Shares(texts)
        for row, text, match, team in zip(rows, texts, _labels(rows, "match_id"), _labels(rows, "team"), strict=True):
            line, faults = _line(row, text, shares, context)
            line["match_id"] = " ".join(filter(None, (match, f"of {sheet.name}" * (len(sheets) > 1))))
            line["team"] = team or _SIDES[line["won"]]
            numbers = {row.headers[field]: line.get(field) for field in _NUMERIC if field in row.headers}
            numeric.update(numbers)
            cells.append({header: cell or None for header, cell in row.cells.items()} | numbers)
            lines.append(line)
            places.append(f"{where}, row {row.number}")
            names.append(" ".join(filter(None, (row.text("player").strip(), row.text("hero").strip()))))
            ignored += [f"{places[-1]}: {fault}" for fault in faults]
    if not lines:
        raise KingmakerError(f"{source} has no rows under a header that names {_spelled(INDICATORS)}")
    headers = dict.fromkeys(header for row in cells for header in row)
    schema = pa.schema([(header, pa.float64() if header in numeric else pa.string()) for header in headers])
    typed = pa.Table.from_pylist(cells, schema)
    return Scoreboard(typed, pa.Table.from_pylist(lines, STAT_LINES), places, names, ignored)


def _rows(sheet: Sheet, where: str) -> Iterator[_Row]:
    """The rows under each header. Titles above the first header and empty rows are passed over."""
    titles: list[str] = []
    for number, row in enumerate(sheet.rows, sheet.first_row):
        if is_header(row):
            titles, headers = _header(row, f"{where}, row {number}")
        elif titles and any(cell.strip() for cell in row):
            padded = [*row, *[""] * len(titles)]
            cells = {title: cell for title, cell in zip(titles, padded, strict=False) if title}
            yield _Row(number, cells, headers, any(cell.strip() for cell in row[len(titles) :]))


def _header(row: list[str], where: str) -> tuple[list[str], dict[str, str]]:
    titles: list[str] = []
    headers: dict[str, str] = {}
    for column, cell in enumerate(row, 1):
        title, field = cell.strip(), field_of(cell)
        if field in _NUMERIC and field in headers:
            raise KingmakerError(f"{where}: both {headers[field]!r} and {title!r} mean {field}; rename or remove one")
        titles.append(f"{title} ({column})" if title and title in titles else title)
        if field:
            headers.setdefault(field, titles[-1])
    if missing := [name for name in INDICATORS if name not in headers]:
        raise KingmakerError(f"{where}: the header has no column for {_spelled(missing)}")
    return titles, headers


def _labels(rows: list[_Row], field: str) -> list[str]:
    """Each row's match or team, under its first spelling. A mostly empty column was once merged cells."""
    typed = [row.text(field).strip() for row in rows]
    if 2 * typed.count("") > len(typed):
        for at in range(1, len(typed)):
            typed[at] = typed[at] or typed[at - 1]
    spellings: dict[str, str] = {}
    return [spellings.setdefault(values.cleaned(label).removesuffix(".0"), label) for label in typed]


def _spelled(fields: Sequence[str]) -> str:
    return ", ".join(
        f"{field} ({next(name for name in NAMES[field].split() if not name.isascii())})" for field in fields
    )


def _context_parsers(heroes: HeroNames) -> dict[str, Callable[[str], Any]]:
    def hero(text: str) -> int:
        try:
            return heroes.id(text.removesuffix(".0"))
        except KingmakerError:
            raise ValueError("is not a known hero") from None

    amounts = dict.fromkeys(("gold", "damage", "damage_taken"), values.amount)
    others = {"role": values.role, "result": values.result, "duration_s": values.seconds, "date": values.day}
    return {"hero": hero, "rating": values.rating, **others, **amounts}


def _line(
    row: _Row, text: dict[str, str], shares: values.Shares, context: dict[str, Callable[[str], Any]]
) -> tuple[dict[str, Any], list[str]]:
    """The row's values, and what was wrong with its context."""
    line: dict[str, Any] = {}
    problems: list[str] = []
    faults: list[str] = []
    parsers: dict[str, Callable[[], Any]] = {
        **{name: partial(values.count, text[name]) for name in values.COUNTS},
        **{name: partial(shares.percent, text, name) for name in values.SHARES},
        **{name: partial(parse, text[name]) for name, parse in context.items()},
    }
    for name, parse in parsers.items():
        try:
            if text[name]:
                line[name] = parse()
        except ValueError as error:
            (problems if name in INDICATORS else faults).append(f"{name} {row.text(name).strip()!r} {error}")
    if missing := [name for name in INDICATORS if not text[name]]:
        problems.append(f"missing {', '.join(missing)}")
    if row.overflows:
        problems = ["more cells than the header has; is a separator inside a value?"]
    elif plain(next(iter(row.cells.values()))) in values.SUMMARIES:
        problems = ["a summary, not a player"]
    line["won"] = line.pop("result", None)
    line["problem"] = "; ".join(problems) or None
    return line, [] if problems else faults

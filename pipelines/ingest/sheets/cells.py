"""The cells of a CSV or xlsx file, as text."""

import codecs
import csv
import io
import zipfile
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from pyarrow import fs

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import resolve

_SEPARATORS = ",;\t|，；"
_TITLE_ROWS = 100  # at most, above the header
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Sheet(NamedTuple):
    name: str  # empty for a CSV
    rows: list[list[str]]
    first_row: int = 1  # the number by which messages name `rows[0]`


def is_scoreboard(location: str) -> bool:
    """Whether this is a workbook or plain text, rather than JSON, an archive, a folder or a glob of dumps."""
    filesystem, path = resolve(location)
    if filesystem.get_file_info(path).type != fs.FileType.File:
        return False
    if path.lower().endswith((".csv", ".tsv", ".xlsx", ".xls")):
        return True
    with filesystem.open_input_file(path) as stream:
        head = stream.read(4096)
        if head.startswith(_ZIP):
            return zipfile.is_zipfile(stream) and "xl/workbook.xml" in zipfile.ZipFile(stream).namelist()
    return is_plain_table(head)


def is_plain_table(head: bytes) -> bool:
    """Whether a file that starts so is text, and not JSON."""
    text = head.decode("utf-16" if head.startswith(_UTF16) else "utf-8-sig", "ignore")
    return "\0" not in text and not text.lstrip().startswith(("{", "[")) and not head.startswith(b"BZh")


def read_sheets(data: bytes, location: str, is_header: Callable[[Sequence[str]], bool]) -> list[Sheet]:
    """A CSV's separator is the one that makes a header of one of its first rows. With none, it has no rows."""
    if data.startswith(_OLD_EXCEL):
        raise KingmakerError(f"{location} is an .xls or password-protected workbook; save it as plain .xlsx or CSV")
    if data.startswith(_ZIP):
        return _workbook(data, location)
    try:
        text = _text(data)

        def rows(separator: str) -> Any:
            return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

        found = next((each for each in _SEPARATORS if any(map(is_header, islice(rows(each), _TITLE_ROWS)))), None)
        return [Sheet("", list(rows(found)) if found else [])]
    except (UnicodeError, csv.Error) as error:
        raise KingmakerError(f"{location} is neither a workbook nor a CSV in UTF-8 or GBK: {error}") from error


def _text(data: bytes) -> str:
    try:
        return data.decode("utf-16" if data.startswith(_UTF16) else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("gb18030")  # what Chinese Excel saves


def _workbook(data: bytes, location: str) -> list[Sheet]:
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limits.DOCUMENT_BYTES:
            raise ValueError(f"it unpacks to over {limits.DOCUMENT_BYTES >> 20} MB; save it as CSV")
        workbook = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # openpyxl lets the errors of its zip and XML parsers through
        raise KingmakerError(f"{location} is not a readable xlsx workbook: {error}") from error
    sheets = []
    for sheet in workbook.worksheets:
        rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:  # a match or team written once, down several players
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        sheets.append(Sheet(sheet.title, rows))
    return sheets


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return f"{value // timedelta(hours=1)}:{value.seconds // 60 % 60:02}:{value.seconds % 60:02}"
    if isinstance(value, int | float) and "%" in cell.number_format.replace('"%"', "").replace("\\%", ""):
        return f"{100 * value:.12g}%"
    return "" if value is None else str(value)

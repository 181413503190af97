"""The file formats that a table of results is saved in."""

import contextlib
import csv
import re
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kingmaker.pipelines.base.errors import KingmakerError

EXCEL_ROWS = 1_048_576
# Text that a spreadsheet would run as a formula, or turn into a different number or a date.
_MISREAD = re.compile(r"\s*[=+\-@＝＋－＠].*|[\t\r].*|0\d+|\d{12,}|\d+[eE][+-]?\d+|\d\d?[-/]\d\d?", re.DOTALL)


def _csv(table: pa.Table, path: Path) -> None:
    """The byte-order mark tells Excel that it is UTF-8, and a leading apostrophe that a cell is text."""

    def guarded(cells: list[Any]) -> list[Any]:
        return [f"'{cell}" if cell and _MISREAD.fullmatch(cell) else cell for cell in cells]

    columns = [guarded(each.to_pylist()) if each.type == pa.string() else each.to_pylist() for each in table.columns]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(guarded(table.column_names))
        writer.writerows(zip(*columns, strict=True))


def _xlsx(table: pa.Table, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(table) >= EXCEL_ROWS:
        raise KingmakerError(f"{len(table):,} rows are more than Excel holds; save them as .csv or .parquet")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"
    for number, name in enumerate(table.column_names, 1):
        sheet.column_dimensions[get_column_letter(number)].width = max(12, len(name) + 2)

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type, text.number_format = "s", "@"  # openpyxl takes text that starts with = for a formula
        return text

    for row in (table.column_names, *zip(*(each.to_pylist() for each in table.columns), strict=True)):
        sheet.append([cell(value) for value in row])
    workbook.save(path)


def _jsonl(table: pa.Table, path: Path) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(table.to_pylist()))


TABLE_FORMATS = {".csv": _csv, ".xlsx": _xlsx, ".jsonl": _jsonl, ".parquet": pq.write_table}


def header_of(path: Path) -> str:
    """The text that names a saved table's columns. It is empty if the file cannot be read."""
    with contextlib.suppress(Exception), path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            return str(pq.read_schema(file).names)
        if path.suffix.lower() == ".xlsx":
            import openpyxl

            return str(next(openpyxl.load_workbook(file, read_only=True).worksheets[0].values))
        return file.readline(1 << 16).decode(errors="replace")
    return ""

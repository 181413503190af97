"""The columns of each table in a file, under the user's own headers."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.ingest.sheets.cells import read_sheets
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.ingest.timelines.headers import is_header
from kingmaker.pipelines.match.model import Array

_FLAT_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\[?\s*\{((?:[^{}\[\]"]++|"(?:[^"\\]|\\.)*+")*+)\}')
_KEY = re.compile(r'"(?:[^"\\]|\\.)*"(?=\s*:)')


class Cells(NamedTuple):
    where: str  # what comes before a row's number in a message
    row_numbers: Array
    headers: list[str]
    columns: list[pa.Array]


class DataFrame(Protocol):
    """pandas', Arrow's or any other that has Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_data_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns")


def as_parquet(frame: Any) -> bytes:
    """So that a data frame is read as a file is."""
    if hasattr(frame, "select_dtypes"):  # pandas, whose columns may mix types and whose index may be the id
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("object").columns, "string"))
    pq.write_table(pa.table(frame), sink := io.BytesIO())
    return sink.getvalue()


def starts_json_rows(head: bytes, config: TableConfig) -> bool:
    first = _FLAT_OBJECT.match(head)
    keys = _KEY.findall(first[1].decode(errors="replace")) if first else []
    return is_header([msgspec.json.decode(key) for key in keys], config.columns)


def tables_in(data: bytes, config: TableConfig) -> Iterator[Cells]:
    """None, if nothing in it has a timeline table's header."""
    if data.startswith(b"PAR1"):
        file = pq.ParquetFile(io.BytesIO(data))
        if is_header(names := [f.name for f in file.schema_arrow if not pa.types.is_nested(f.type)], config.columns):
            columns = [each.combine_chunks() for each in file.read(names).columns]
            yield Cells("row", np.arange(file.metadata.num_rows) + 1, names, columns)
    elif starts_json_rows(data[:8192], config):
        yield _json_rows(data)
    else:
        try:
            sheets = read_sheets(data, "it", header := partial(is_header, renamed=config.columns))
        except KingmakerError as error:
            raise Rejected("unknown_format", str(error)) from None
        for sheet in sheets:
            if (top := next((at for at, row in enumerate(sheet.rows[:100]) if header(row)), None)) is not None:
                yield _under(sheet.rows, top, f"sheet {sheet.name}, row" if sheet.name else "row")


def _json_rows(data: bytes) -> Cells:
    data = re.sub(rb"(?<=[:\s])NaN(?=\s*[,}])", b"null", data.removeprefix(b"\xef\xbb\xbf"))
    parts = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]]).decode_lines(data)
    rows = [row for part in parts for row in (part if isinstance(part, list) else [part])]
    headers = list({header: None for row in rows for header in row})
    columns = [["" if row.get(header) is None else str(row[header]) for row in rows] for header in headers]
    return Cells("row", np.arange(len(rows)) + 1, headers, [pa.array(column, pa.string()) for column in columns])


def _under(rows: Sequence[list[str]], top: int, where: str) -> Cells:
    """Files that were joined end to end repeat the header, which must then be the same."""
    headers = [cell.strip() for cell in rows[top]]
    while not headers[-1]:
        headers.pop()
    kept = [at for at in range(top + 1, len(rows)) if any(rows[at][1:]) and rows[at][1:] != rows[top][1:]]
    columns = list(zip_longest(headers, *(rows[at] for at in kept), fillvalue=""))
    for column in columns[len(headers) :]:
        if long := [at for at, cell in zip(kept, column[1:], strict=True) if cell.strip()]:
            raise Rejected(
                "bad_table", f"{where} {long[0] + 1} has more cells than the header; is a separator in a value?"
            )
    arrays = [pa.array(column[1:], pa.string()) for column in columns[: len(headers)]]
    return Cells(where, np.array(kept, int) + 1, headers, arrays)

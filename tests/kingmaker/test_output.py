import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kingmaker.api import table_formats
from kingmaker.api.output import Output
from kingmaker.pipelines.base.errors import KingmakerError

NAMES = ["=1+1", "+x", "@a", "007", "1e5", "3-1", "廉颇", 'a,"b"', None]
TABLE = pa.table({"=name": NAMES, "value": [-0.1] * len(NAMES)})


def test_a_csv_opens_in_excel_with_text_as_text(tmp_path):
    Output(tmp_path / "out.csv").write_table(TABLE)
    text = (tmp_path / "out.csv").read_text("utf-8")
    header, *rows = csv.reader(text.splitlines())
    assert header == ["\ufeff'=name", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'+x", "'@a", "'007", "'1e5", "'3-1", "廉颇", 'a,"b"', ""]
    assert {row[1] for row in rows} == {"-0.1"}


def test_a_workbook_holds_no_formula(tmp_path):
    Output(tmp_path / "out.xlsx").write_table(TABLE)
    names, values = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in names[:-1]] == [(name, "s") for name in ["=name", *NAMES[:-1]]]
    assert values[1].value == -0.1


def test_formats_for_programs_are_exact(tmp_path):
    Output(tmp_path / "new" / "out.parquet").write_table(TABLE)
    Output(tmp_path / "out.jsonl").write_table(TABLE)
    assert pq.read_table(tmp_path / "new" / "out.parquet") == TABLE
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == TABLE.to_pylist()


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    (tmp_path / "out.xlsx").write_text("earlier")
    monkeypatch.setattr(table_formats, "EXCEL_ROWS", 3)
    with pytest.raises(KingmakerError, match="more than Excel holds"):
        Output(tmp_path / "out.xlsx").write_table(TABLE)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

import csv
import errno
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kingmaker.api import table_formats
from kingmaker.api.output import Output
from kingmaker.pipelines.base.errors import KingmakerError
from tests import dumps
from tests.joint_lakes import lake_of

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


def test_a_full_disk_keeps_the_earlier_file(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    out = Output(tmp_path / "report.html", suffixes=[".html"])
    with pytest.raises(KingmakerError, match=r"report\.html: No space"), out.replacing() as partial:
        partial.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.fixture
def project(tmp_path, monkeypatch, no_registry):
    monkeypatch.chdir(tmp_path)
    dumps.save("dumps/day.jsonl", dumps.kpl_polls())
    dumps.save("other/day.jsonl", dumps.kpl_polls(2))
    dumps.save_tick_dump("ticks", *dumps.tick_dump(seconds=40), stem="ID")
    Path("dumps/cut.jsonl").write_text('{"data": {"battle_')
    Path("heroes.csv").write_text("id,name")
    Path("link.jsonl").symlink_to("dumps/cut.jsonl")
    lake_of("other", "lake")
    Path("lakeside").symlink_to("lake/matches")
    return tmp_path


def test_no_input_raw_data_or_lake_is_written_over(project):
    for out, inputs in [
        ("dumps/day.jsonl", "dumps/day.jsonl"),
        ("dumps/../dumps/day.jsonl", ["dumps"]),
        ("dumps/cut.jsonl", ["dumps"]),
        ("link.jsonl", ["dumps/*.jsonl"]),
        ("other/day.jsonl", ["dumps"]),
        ("ticks/ID.parquet", ["ticks/ID.json"]),
        ("heroes.csv", [b"{}", None, Path("heroes.csv")]),
        ("later.jsonl", ["later.jsonl"]),
    ]:
        with pytest.raises(KingmakerError, match="would overwrite the input"):
            Output(out, inputs)
    for out in (next(Path("lake").rglob("*.parquet")), "lake/new/out.csv", "lakeside/out.parquet"):
        with pytest.raises(KingmakerError, match="inside the lake"):
            Output(out)
    with pytest.raises(KingmakerError, match="give a local path"):
        Output(Path("s3://bucket/out.csv"))


@pytest.mark.parametrize("suffix", table_formats.TABLE_FORMATS)
def test_earlier_results_among_the_inputs_are_replaced(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    for column in ("predicted_rating", "blue_win_probability"):
        Output(out, tmp_path).write_table(pa.table({column: [0.5]}))
    assert "blue_win_probability" in table_formats.header_of(out)

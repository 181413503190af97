import gzip
from datetime import date

import openpyxl
import pytest

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.scoreboards.reader import read_scoreboard
from kingmaker.pipelines.ingest.sheets.cells import is_scoreboard
from kingmaker.pipelines.match.box_scores import INDICATORS, numbers
from tests.ratings import HEADER

ROWS = ["5,2,7,23.5,18,21,60", "0,4,9,0.8,31.2,14,100", "11,0,3,40,9.5,27,70"]
VALUES = [[5, 2, 7, 23.5, 18, 21, 60], [0, 4, 9, 0.8, 31.2, 14, 100], [11, 0, 3, 40, 9.5, 27, 70]]
CLEAN = "\n".join([HEADER, *ROWS])
CHINESE = "击杀,死亡,助攻,输出占比,承伤占比,经济占比,参团率"
FRACTIONS = ["5,2,7,0.235,0.18,0.21,0.6", "0,4,9,0.008,0.312,0.14,1", "11,0,3,0.4,0.095,0.27,0.7"]


@pytest.fixture
def read(tmp_path):
    def reading(content):
        (tmp_path / "board.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_scoreboard(tmp_path / "board.csv")

    return reading


def box(board):
    return numbers(board.lines, INDICATORS).tolist()


FORMS = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "gbk": CLEAN.replace(HEADER, CHINESE).encode("gbk"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "titles and gaps": "Finals, game 3\n\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "spelling": CLEAN.replace(HEADER, "K, DEATHS ,Assists,Damage Share (%),damage-taken share,经济占比（%）,KP%"),
    "repeated header": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "fractions": "\n".join([HEADER, *FRACTIONS]),
    "one row in fractions": "\n".join([HEADER, FRACTIONS[0], *ROWS[1:]]),
    "gold alone in fractions": CLEAN.replace(",21,", ",0.21,").replace(",14,", ",0.14,").replace(",27,", ",.27,"),
    "percent signs": CLEAN.replace("23.5,18", "23.5%,１８ ％").replace("0.8", "0.8%"),
    "participation alone in percent": "\n".join(
        [HEADER, *(f"{row.rpartition(',')[0]},{line[6]}" for row, line in zip(FRACTIONS, VALUES, strict=True))]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_numbers(read, form):
    board = read(FORMS[form])
    assert box(board) == VALUES
    assert board.lines["problem"].null_count == 3


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("5,,7,23.5,18,21,60", "missing deaths"),
        ("5,2,7,23.5,N/A", "missing damage_taken_share, gold_share, participation"),
        ("-1,2,7,23.5,18,21,60", "kills '-1' is negative"),
        ("5,2.5,7,23.5,18,21,60", "deaths '2.5' is not a whole number up to 200"),
        ("5,2,inf,23.5,18,21,60", "assists 'inf' is not a number"),
        ("5,2,7,235,18,21,60", "damage_share '235' is above 100%"),
        ("5,2,7,0.235,18,21,60", "damage_share '0.235' could be 0.235% or 23.5%; write it with a % sign"),
        ("5,2,7,23,5,18,21,60", "more cells than the header has; is a separator inside a value?"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(read, row, problem):
    board = read(f"Title\n{CLEAN}\n\n{row}")
    assert board.lines["problem"].to_pylist() == [None, None, None, problem]
    assert board.places[3].endswith("board.csv, row 7")
    assert box(board)[:3] == VALUES


def test_a_fraction_above_one_is_impossible_rather_than_a_small_percentage(read):
    board = read("\n".join([HEADER, *FRACTIONS, "5,2,7,0.2,0.18,0.21,1.2"]))
    assert board.lines["problem"][3].as_py() == "participation '1.2' is above 1 among fractions"


def test_context_is_read_and_other_columns_stay_as_typed(read):
    header = f"选手,英雄,分路,胜负,时长,日期,经济,评分,{CHINESE}"
    rows = [f'007,廉颇,游走,胜,15:30,2024/3/9,"12,345",9.5,{ROWS[0]}', f"=b,Nobody,,负,soon,3/4/2024,,0,{ROWS[1]}"]
    board = read("\n".join([header, *rows, f"合计,,,,,,,,{ROWS[2]}"]))
    first, second, total = board.lines.to_pylist()
    known = {"hero": 105, "role": "roam", "won": True, "duration_s": 930, "date": date(2024, 3, 9), "gold": 12345}
    assert {name: first[name] for name in known} == known
    assert [second[name] for name in ("hero", "date", "rating", "problem", "won")] == [None] * 4 + [False]
    assert [fault.split(": ")[1].split()[0] for fault in board.ignored] == ["hero", "duration_s", "date"]
    assert total["problem"] == "a summary, not a player"
    assert board.cells["选手"].to_pylist()[:2] == ["007", "=b"]


@pytest.mark.parametrize(
    "text", ["2024-03-19 20:15", "19/03/2024", "3/19/2024", "19 Mar 2024", "2024年3月19日", "45370"]
)
def test_a_date_that_leaves_no_doubt_is_read(read, text):
    assert read(f"date,{HEADER}\n{text},{ROWS[0]}").lines["date"].to_pylist() == [date(2024, 3, 19)]


def test_labels_group_whatever_their_case_and_merged_cells_fill_down(read):
    labels = ["1,Wolves", ",WOLVES ", ",AG"]
    board = read("\n".join([f"match,team,{HEADER}", *map(",".join, zip(labels, ROWS, strict=True))]))
    assert board.lines.select(["match_id", "team"]).to_pydict() == {
        "match_id": ["1"] * 3,
        "team": ["Wolves"] * 2 + ["AG"],
    }


def test_a_workbook_with_percent_cells_merged_teams_and_a_cover_sheet(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Game 1")
    sheet.append(["team", *INDICATORS])
    for line in VALUES:
        sheet.append([None, *line[:3], line[3] / 100, *line[4:]])
        sheet.cell(sheet.max_row, 5).number_format = "0.0%"
    sheet["A2"] = "Wolves"
    sheet.merge_cells("A2:A4")
    workbook.save(tmp_path / "download")
    assert is_scoreboard(str(tmp_path / "download"))
    board = read_scoreboard(tmp_path / "download")
    assert box(board) == VALUES
    assert board.lines["team"].to_pylist() == ["Wolves"] * 3
    assert board.places[0].endswith("sheet Game 1, row 2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows under a header"),
        (HEADER, "no rows under a header"),
        (CLEAN.replace("gold_share", "coins"), r"row 1: the header has no column for gold_share \(经济占比\)"),
        (CLEAN.replace(HEADER, f"{HEADER},击杀"), "both 'kills' and '击杀'"),
        (b"\xd0\xcf\x11\xe0 old", "save it as plain .xlsx"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
        (b"\xff\x00\xff", "neither a workbook nor a CSV"),
    ],
)
def test_an_unusable_file_says_why(read, content, message):
    with pytest.raises(KingmakerError, match=rf"board\.csv.*{message}"):
        read(content)


def test_dumps_are_not_taken_for_scoreboards(tmp_path):
    files = {"a": b'\xef\xbb\xbf {"kills": 1}', "b": gzip.compress(b"{}", mtime=0), "c": CLEAN.encode()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [is_scoreboard(str(tmp_path / name)) for name in (*files, "")] == [False, False, True, False]

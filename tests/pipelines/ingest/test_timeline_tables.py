import io
import json
from datetime import time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import kingmaker
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.tables.frames import frames, frames_at
from tests import dumps
from tests.runners import InProcess

HOK = TableConfig(game="hok")
CLEAN = "match_id,t_s,gold_lead,winner\na,0,0,blue\na,60,-350,blue\na,750,1250,blue\na,1530,12000,blue\n"


def read(*texts, config=HOK):
    return read_documents([each if isinstance(each, bytes) else each.encode() for each in texts], config)


def one(*texts, config=HOK):
    (match,), rejects = read(*texts, config=config)
    assert not rejects
    return match


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
CLOCKS = [time(0, 0), time(1, 0), time(12, 30), timedelta(hours=25, minutes=30)]  # what Excel makes of 0:00 to 25:30
SAME = {
    "semicolons, a title and a total": "Finals\n\n" + CLEAN.replace(",", ";") + "\nTotal;;12900;\n",
    "other spellings": "Battle ID,Minute,goldDiff,win_camp\r\na,25.5,12k,1\r\na,0,0,0\r\na,1,-350,0\r\na,12.5,+1250,0",
    "chinese in gbk": '对局,时间,经济差,胜方\na,0:00,0,蓝方\n,1:00,－350,\n,12:30,"1,250",\n,25:30,1.2万,\n'.encode(
        "gbk"
    ),
    "european": "match;time (s);gold diff;blue_wins\na;0;0;TRUE\na;60 s;(350);1\na;750;1.250;1\na;1.530;12.000;1\n",
    "typed loosely": CLEAN.replace("0,blue", "0,Ｂlue.", 1).replace("-350", "350-").replace("1530", '"1,530"'),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "joined end to end": CLEAN + CLEAN,
    "json lines": FRAME.to_json(orient="records", lines=True),
    "json array": FRAME.to_json(orient="records", indent=2),
    "parquet": FRAME.to_parquet(),
    "excel": workbook([["match_id", "time", "gold_lead", "winner"], *FRAME.assign(t_s=CLOCKS).values.tolist()]),
}


def test_a_lead_alone_is_carried_forward_with_its_age_and_no_total_is_made_up():
    match = one(CLEAN)
    assert (match.game, match.winner, match.duration_ms, match.players) == ("hok", 0, None, [])
    table = frames([match]).to_pandas().set_index("t_s")
    assert table.index[-1] == 1530
    assert table.loc[[30, 60, 720, 750], "gold_lead"].tolist() == [0, -350, -350, 1250]
    assert table.loc[[30, 60, 720, 750], "gold_age_s"].tolist() == [30, 0, 660, 0]
    assert table.loc[750, "gold_lead_min"] == -350 and table[["blue_gold", "kills_lead"]].isna().all(axis=None)


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it(name):
    assert frames([one(SAME[name])]).equals(frames([one(CLEAN)]))


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_index("match_id"), pa.table(FRAME), FRAME.astype(object)])
def test_a_data_frame(frame):
    assert frames(kingmaker.read_matches(frame, game="hok")).equals(frames([one(CLEAN)]))


def test_totals_heroes_teams_and_own_columns(capsys):
    header = "match_id,game,minute,blue_gold,red_gold,xp_diff,blue_vision,red_vision,tyrant_lead,blue_team,red_team,"
    header += "winner,duration_s,date,blue_1_hero,red_5_hero,blue_coach,red_coach,note\n"
    rows = [
        f"7,KPL,{n},{900 * n},{800 * n},5,{n},1,1,AG,eStar,estar,10:00,2026-05-01,105,貂蝉,x,y,z\n" for n in range(12)
    ]
    match = one(header + "".join(rows), config=TableConfig())
    assert (match.winner, match.team_names, match.duration_ms) == (1, ("AG", "eStar"), 600_000)
    assert [(each.team, each.hero) for each in match.players] == [(0, 105), (1, 141)]
    last = frames([match]).to_pylist()[-1]  # rows from the end on are no observations
    assert (last["t_s"], last["blue_gold"], last["gold_lead"], last["epoch_day"]) == (570, 8100, 900, 20574)
    assert dict(last["other_leads"]) == {"xp": 5, "vision": 8, "tyrant": 1}
    assert capsys.readouterr().err.count("not used: blue_coach, red_coach, note") == 1


def test_a_setting_maps_other_headers():
    config = TableConfig(game="hok", columns={"Partie": "match_id", "Vorsprung": "gold_lead", "game": "ignore"})
    assert one("partie,t_s,Vorsprung,game\nx,30,5,3\n", config=config).series[0].values["gold_lead"] == [[5]]


def test_rows_in_several_files_are_one_match():
    first, second = CLEAN.splitlines(True)[:3], CLEAN.splitlines(True)[3:]
    assert frames([one("".join(first), "".join([first[0], *second]))]).equals(frames([one(CLEAN)]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,30,lots,red", "row 6: gold_lead 'lots' is not a number"),
        ("b,,5,red", "row 6: t_s is empty"),
        ("b,30,5,green", "'green' is not blue, red"),
        ("b,30,5,red\nb,60,5,blue", "differ in winner"),
        ("b,99999,5,red", "check its unit"),
        ("1.2E+17,30,5,red", "lost digits"),
        (",30,5,red", "row 6: match_id is empty"),
    ],
)
def test_a_bad_cell_costs_only_its_own_match(row, cause):
    (match,), (reject,) = read(CLEAN + row)
    assert match.match_id == "a" and reject.reason == "bad_table" and cause in reject.detail


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("match_id,minute,gold_lead\na,1,1.2\n", "in thousands"),
        ("match_id,time,gold_lead\na,12,100\n", "has no unit"),
        ("match_id,minute,gold_lead,blue_1_hero\na,1,100,99999999999\n", "no hok hero"),
        ("minute,gold_lead\n1,100\n", "needs match_id"),
        ("match_id,minute,gold_lead,gold_diff\na,1,1,1\n", "both 'gold_lead' and 'gold_diff'"),
        ("match_id,minute,gold_lead\na,1,1,200\n", "more cells"),
    ],
)
def test_what_is_in_doubt_is_refused(text, cause):
    matches, (reject,) = read(text)
    assert not matches and cause in reject.detail


def test_a_lake_reads_a_table_again_once_it_is_told_the_game_and_adds_it_to_a_box_score(tmp_path):
    box = dumps.kpl()
    (path := tmp_path / "leads.csv").write_text(f"battle_id,minute,gold_diff\n{box['data']['battle_id']},2,700\n")
    with pytest.raises(KingmakerError, match="give --game"):
        etl([path], tmp_path / "lake", runner=InProcess())
    etl([path, dumps.save(tmp_path / "box.json", box)], tmp_path / "lake", runner=InProcess(), tables=HOK)
    last = Lake(tmp_path / "lake").dataset("frames").to_table().to_pylist()[-1]
    assert (last["t_s"], last["gold_lead"]) == (120, 700) and None not in (last["blue_1_hero"], last["blue_wins"])


def test_a_moment_between_frames_sees_its_past_alone_and_changes_no_frame():
    match = one(*(json.dumps(half) for half in dumps.riot(3)))
    kill = next(event for event in match.events if event.kind == "kill" and event.t_ms % 60_000 > 3000)
    table = frames_at([match], [np.array([kill.t_ms - 1, kill.t_ms])]).to_pandas()
    before, after = (table[table.t_s == ms / 1000].iloc[0] for ms in (kill.t_ms - 1, kill.t_ms))
    for name in ("kills_lead", "kills_lead_unpaid", "kills_lead_change"):
        assert after[name] - before[name] == 1 - 2 * kill.team
    assert after.gold_lead == before.gold_lead
    regular = table[table.t_s % 30 == 0].reset_index(drop=True).astype({"t_s": "int32"})
    pd.testing.assert_frame_equal(regular, frames([match]).to_pandas())

"""What plays are worth and who is credited; and taking matches from a lake."""

import csv
import io
import json
from datetime import date

import numpy as np
import pytest
from msgspec.structs import replace

import kingmaker
from kingmaker.analysis.plays import added, plays
from kingmaker.analysis.timeline import Timeline
from kingmaker.api.lake_matches import lake_matches
from kingmaker.cli import main
from kingmaker.pipelines.match.model import Event
from tests import dumps

pytestmark = pytest.mark.usefixtures("no_registry")


def match_of(source, folder):
    if source == "ticks":
        return kingmaker.read_match(
            dumps.save_tick_dump(folder, *dumps.tick_dump(9, game="arena", heroes=list(range(1, 11))))
        )
    documents = {
        "riot": list(dumps.riot(77)),
        "dota": [dumps.opendota()],
        "polls": dumps.kpl_polls(2, 700_000),
    }.get(source)
    if documents:
        return kingmaker.read_match([json.dumps(each).encode() for each in documents])
    return kingmaker.read_match(b"match_id,minute,gold_lead,kills_lead\na,0,0,0\na,2,900,1\na,7,-400,1\n", game="hok")


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("source", ["riot", "dota", "polls", "ticks", "leads"])
def test_plays_up_to_any_frame_add_up_to_the_curve(source, trained, model_folder, tmp_path):
    match = match_of(source, tmp_path)
    model = model_folder(match.game) if trained and source != "dota" else "starter"
    curve, rows = (call(match, model).to_pandas() for call in (kingmaker.predict, kingmaker.plays))
    sums = [rows.blue_points[rows.t_s <= t_s].sum() for t_s in curve.t_s]
    assert sums == pytest.approx(100 * (curve.blue_win_probability - curve.blue_win_probability[0]), abs=1e-6)
    assert rows.hero[rows.kind == "time"].isna().all()
    assert ("model" in rows) == (model == "starter")
    kills = rows[rows.kind == "kill"]
    assert kills.hero.notna().all() and (len(kills) > 0) == (source != "leads")
    assert (kills.blue_points * np.where(kills.team == "blue", 1, -1) >= 0).all()
    assert source in ("ticks", "leads") or kills.blue_points.abs().max() > 0.01


def test_no_play_depends_on_what_came_after(model_folder, tmp_path):
    match, model = match_of("riot", tmp_path), model_folder("lol")
    whole = kingmaker.plays(match, model).to_pandas()
    for end_ms in (event.t_ms + 2001 for event in match.events[3::5]):
        cut = replace(match, finished=False, winner=None, duration_ms=end_ms, totals={})
        cut.events, cut.series = [e for e in match.events if e.t_ms < end_ms], [s.before(end_ms) for s in match.series]
        early, late = (rows[rows.t_s <= end_ms / 1000 - 2] for rows in (kingmaker.plays(cut, model).to_pandas(), whole))
        assert early[["t_s", "kind", "hero"]].equals(late[["t_s", "kind", "hero"]])
        assert early.blue_points.tolist() == pytest.approx(late.blue_points.tolist(), abs=1e-4)


def test_a_trade_in_one_second_credits_each_side_its_own_kill(tmp_path):
    match = match_of("riot", tmp_path)
    match.events = [
        Event(120_000, "kill", 0, None, 1, 6, assists=(2,)),
        Event(120_000, "kill", 1, None, 7, 3),
        Event(400_000, "tower", 0),
    ]
    (found,) = plays([Timeline.of(match, kingmaker.load_model("joint", "starter", game="lol"))])
    trade = added([play for play in found if play.event and play.t_s == 120])
    assert trade[1] > 1
    assert trade == pytest.approx(
        {unit: share * trade[1] for unit, share in {1: 1, 2: 1, 6: -2, 7: 2, 3: -2}.items()}, rel=0.01
    )
    assert [play.unit for play in found if play.kind == "tower" and play.own_points > 0] == [1, 2, 3, 4, 5]


def test_the_report_ranks_players_by_it_in_place_of_the_formula(model_folder, visit, tmp_path):
    match, model = match_of("riot", tmp_path), model_folder("lol")
    kingmaker.write_report(match, tmp_path / "report.html", joint=model)
    page, rows = visit((tmp_path / "report.html").as_uri(), 360), kingmaker.plays(match, model).to_pandas()
    blue = rows[rows.team == "blue"].groupby("hero_name").blue_points.sum().sort_values(ascending=False)
    assert page.locator(".players.blue td > b").all_inner_texts() == list(blue.index)
    assert page.inner_text(".added").replace("−", "-") == f"{blue.iloc[0]:+.1f}"
    assert "kills" in page.inner_text(".players") and not page.locator(".rating").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_lakes_matches_give_what_their_files_do(mixed_lake, model_folder, tmp_path, capsys):
    raw, model = dumps.save_riot(tmp_path, [38, 39]), ["--model", model_folder("lol")]
    for command in ("predict", "plays"):
        outputs = []
        for source in ([str(raw)], *(["--data", mixed_lake, "--game", "lol", *choice] for choice in CHOICES)):
            assert main([command, *source, *model]) == 0
            outputs.append(capsys.readouterr().out)
        assert len(set(outputs)) == 1
    assert main(["report", "--data", mixed_lake, "--match", "NA1_5", "--out", str(tmp_path / "a.html"), *model]) == 0
    assert len(lake_matches(mixed_lake, "lol", until=date(2023, 11, 16))[0]) == 3


CHOICES = (["--last", "2"], ["--match", "NA1_39", "NA1_38"], ["--since", "2023-12-22"])


def test_printed_text_is_never_a_formula(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("match_id,minute,gold_lead\n=1+1,0,0\n=1+1,1,-90\n")
    for command in ("predict", "plays"):
        assert main([command, str(tmp_path / "a.csv"), "--game", "hok"]) == 0
        assert {row["match_id"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))} == {"'=1+1"}


def test_mistakes_are_named(mixed_lake, model_folder, tmp_path, capsys):
    box = str(dumps.save(tmp_path / "box.json", dumps.kpl()))
    for arguments, cause in [
        ([], "either raw files or --data"),
        ([box, "--last", "1"], "need --data"),
        ([box], "plays need a timeline"),
        (["--data", mixed_lake, "--match", "nope"], "has no match nope"),
        (["--data", mixed_lake, "--last", "0"], "1 or more"),
        (["--data", mixed_lake, "--since", "2090-01-01"], "no match in this selection"),
        (["--data", mixed_lake, "--match", "NA1_1", "--model", model_folder("lol", preset="paper")], "default preset"),
        (["--data", mixed_lake, "--out", f"{mixed_lake}/plays.csv"], "inside the lake"),
    ]:
        assert main(["plays", *arguments]) == 1
        assert cause in capsys.readouterr().err

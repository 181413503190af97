"""The built-in model, and timeline tables through training and every way of predicting."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kingmaker
from infra.starter import described
from kingmaker.cli import main
from kingmaker.pipelines.tables.frames import frames, frames_at
from kingmaker.training.joint import serving, starter
from kingmaker.training.joint.metrics import log_losses
from kingmaker.watch import files
from kingmaker.watch.feed import Feed
from tests import dumps
from tests.joint_lakes import lake_of, request_for, riot_lake, trained

CHANCE = "blue_win_probability"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    return trained(request_for(riot_lake(tmp_path_factory.mktemp("league"), range(60))))


def last_chance(model=None, game="hok", t_s=600, **leads):
    return kingmaker.predict(pd.DataFrame([{"match_id": "a", "t_s": t_s, **leads}]), model, game=game)[CHANCE][
        -1
    ].as_py()


def riot(numbers):
    return kingmaker.read_matches([json.dumps(half).encode() for number in numbers for half in dumps.riot(number)])


def test_it_answers_in_an_empty_folder_and_says_that_it_is_the_starter(tmp_path, capfd):
    (tmp_path / "leads.csv").write_text("match_id,minute,gold_lead\na,0,0\na,5,-800\na,10,4000\n")
    dumps.save(tmp_path / "polls/game.jsonl", dumps.kpl_polls(1))
    assert main(["predict", "leads.csv", "--game", "hok"]) == 0
    out, err = capfd.readouterr()
    assert "starter" in err and all(line.endswith('"starter"') for line in out.splitlines()[1:])
    assert main(["watch", "polls", "--once"]) == 0
    assert "starter" in capfd.readouterr().out
    for raw in ("polls", "leads.csv"):
        assert main(["report", raw, "--game", "hok", "--out", f"{raw}.html"]) == 0
        assert "built-in starter" in (tmp_path / f"{raw}.html").read_text("utf-8")
    assert not (tmp_path / "data").exists()


def test_its_units_belong_to_no_game():
    hok, dota = last_chance(t_s=510, gold_lead=2500), last_chance(game="dota2", t_s=1140, gold_lead=4560)
    assert hok == pytest.approx(dota, abs=0.005) and 0.7 < hok < 0.85
    assert last_chance(gold_lead=0) == 0.5 and last_chance(gold_lead=-900) == pytest.approx(
        1 - last_chance(gold_lead=900)
    )


@pytest.mark.parametrize("lead", [{"kills_lead": 8}, {"towers_lead": 3}, {"xp_lead": 4000}])
def test_any_lead_alone_is_enough_and_gold_overrules_it(lead):
    assert last_chance(**lead) > 0.7
    assert last_chance(gold_lead=0, **lead) == 0.5


def test_a_lone_observation_between_two_frames_counts():
    assert last_chance(t_s=767, gold_lead=4297) > 0.8


def test_its_file_is_what_it_would_write():
    model = kingmaker.load_model("joint", "starter")
    stored = json.loads(starter.resources.files(starter.__package__).joinpath(starter.FILE).read_text())
    assert described(model.network.centre, model.network.implied) == stored


def test_a_model_trained_on_totals_understands_a_bare_lead(league):
    chances = [last_chance(league, "lol", gold_lead=lead) for lead in (-10_000, -1000, 0, 1000, 10_000)]
    assert chances == sorted(chances) and chances[0] < 0.02 and chances[-1] > 0.98


def test_box_scores_alone_give_the_starters_curve_with_draft_and_team_form(tmp_path):
    dumps.save(tmp_path / "raw/games.jsonl", [dumps.kpl(number) for number in range(40)])
    model = trained(request_for(lake_of(tmp_path / "raw", tmp_path / "lake"), steps=20))
    polls = dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(100))
    ours, built_in = (kingmaker.predict(polls, each).to_pandas() for each in (model, "starter"))
    np.testing.assert_allclose(ours["contribution_gold"], built_in["contribution_gold"], atol=1e-5)
    assert len(ours) > 10 and ours["contribution_draft"].all() and "contribution_teams" in ours and "model" not in ours


def test_a_table_gives_the_raw_files_predictions_by_file_frame_and_rest(tmp_path):
    matches = riot(range(30))
    table = frames(matches).to_pandas()
    table = table[["game", "match_id", "t_s", "blue_wins", "blue_gold", "red_gold", "kills_lead", "towers_lead"]]
    table.to_csv(tmp_path / "table.csv", index=False)
    leads = table.assign(gold_lead=table.blue_gold - table.red_gold).drop(columns=["blue_gold", "red_gold"])
    leads.to_parquet(tmp_path / "leads.parquet")
    model = trained(request_for(lake_of(tmp_path / "leads.parquet", tmp_path / "lake"), steps=20))
    for each in (model, kingmaker.load_model("joint", "starter", game="lol")):
        expected = kingmaker.predict(matches, each)[CHANCE].to_numpy()
        for given in (tmp_path / "table.csv", table, leads):
            np.testing.assert_allclose(kingmaker.predict(given, each)[CHANCE], expected, atol=1e-6)
        np.testing.assert_allclose(serving.predict(each, leads, None)[CHANCE], expected, atol=1e-6)


def test_a_users_own_column_gets_its_own_contribution(tmp_path, capsys):
    random = np.random.default_rng(0)
    vision = random.normal(size=300)
    wins = random.random(300) < expit(2 * vision)
    rows = [
        {
            "match_id": n,
            "minute": m,
            "gold_lead": 0,
            "blue_vision": 50 + 9 * vision[n],
            "red_vision": 50,
            "blue_wins": wins[n],
        }
        for n in range(300)
        for m in range(6)
    ]
    (table := pd.DataFrame(rows).assign(game="hok")).to_csv(tmp_path / "table.csv")
    model = trained(request_for(lake_of(tmp_path / "table.csv", tmp_path / "lake"), steps=150))
    result = kingmaker.predict(table, model).to_pandas()
    won = wins[result.match_id.astype(int)]
    assert log_losses(result.contribution_vision + result.side_bias, won).mean() < 0.55
    assert "blue_vision" in serving.signature(model).inputs.input_names()
    kingmaker.write_report(table[:6], "report.html", joint=model)
    assert "vision" in (tmp_path / "report.html").read_text("utf-8")
    kingmaker.predict(table)
    assert "not trained on vision" in capsys.readouterr().err


def test_watch_follows_a_growing_table_and_waits_for_a_half_written_row(tmp_path, monkeypatch):
    path = tmp_path / "feed.csv"
    feed, leads = Feed([str(path)]), []
    for text in ("game,match_id,t_s,gold_lead\n", "hok,a,0,0\nhok,a,30,12", "00\n", "hok,a,60,700", ""):
        monkeypatch.setattr(files, "SETTLE_S", 60 if text else 0)
        with path.open("a") as file:
            file.write(text)
        leads.append([each.timeline.frames["gold_lead"][row].as_py() for each in feed.updates() for row in each.rows])
    assert leads == [[], [0], [1200], [], [700]]


def test_a_kill_pays_its_gold_at_once(league):
    (match,) = riot([100])
    kill = next(event for event in match.events if event.kind == "kill" and event.t_ms % 60_000 > 3000)
    result = league.predict(frames_at([match], [np.array([kill.t_ms - 1, kill.t_ms])])).to_pandas()
    before, after = result[result.t_s % 30 > 0].contribution_gold
    assert (after - before) * (1 - 2 * kill.team) > 0.01

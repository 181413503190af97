import json
import shlex

import pandas as pd
import pytest

from kingmaker.cli import main
from kingmaker.config import load_config
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.match.box_scores import INDICATORS, PUBLISHED
from kingmaker.training.registry.tracking import import_mlflow
from tests import dumps
from tests.ratings import HEADER, battle, linear_scoreboard
from tests.runners import InProcess

LINE = [5, 2, 7, 23.5, 18, 21, 60]
DEATHS_PAY = (3.0, -0.1, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")

    def running(command, status=0):
        assert main(shlex.split(command)) == status
        return capsys.readouterr()

    return running


def test_a_scoreboard_is_rated_explained_and_its_bad_row_named(run, tmp_path):
    rows = ["=Ann,A,5,2,7,23.5,18,21,60", "Bo,A,1,6,2,10,18,15,20", "Cy,B,2,2,2,20,20,20,40", "Di,B,9,,9,30,20,20,90"]
    (tmp_path / "board.csv").write_text("\n".join([f"name,team,{HEADER}", *rows]))
    shown = run("rate board.csv --out rated.xlsx")
    assert "the published formula is used" in shown.err
    assert "board.csv, row 5 (Di) is not rated: missing deaths" in shown.err
    assert shown.out.splitlines()[1:] == ["Best in A: row 2 =Ann (9.42)", "Best in B: row 4 Cy (7.69), of those rated"]
    table = pd.read_excel("rated.xlsx")
    assert table["name"][0] == "=Ann"
    assert table["predicted_rating"][0] == pytest.approx(PUBLISHED[0] + pd.Series(LINE) @ PUBLISHED[1:])
    assert table["contribution_deaths"][0] == pytest.approx(-2 * 0.413427)
    assert table["predicted_rating"].isna().tolist() == [False, False, False, True]

    run("rate rated.xlsx --model published --out again.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel("again.xlsx"), table)
    assert "would overwrite the input" in run("rate board.csv --out ./board.csv", 1).err


def test_dumps_and_scoreboards_go_into_one_table(run, tmp_path):
    dumps.save(tmp_path / "game.json", battle(1, rated=False))
    (tmp_path / "board.csv").write_text(f"hero,{HEADER}\n廉颇,5,2,7,23.5,18,21,60", "utf-8")
    assert run("rate game.json --model published").out.count("Best: ") == 2
    run("rate game.json board.csv --model published --out all.parquet")
    table = pd.read_parquet("all.parquet")
    assert table["predicted_rating"].notna().sum() == 11
    assert table["rating"].isna().all()
    sides = table[1:].groupby("team")["predicted_rating"]
    assert table[1:].query("best")["predicted_rating"].tolist() == sides.max().tolist()


def test_dumps_that_cannot_be_rated_say_why(run, tmp_path):
    unparsed = dumps.opendota()
    for player in unparsed["players"]:
        del player["damage_taken"]
    dumps.save(tmp_path / "dota.json", unparsed)
    assert "no rating model is registered for dota2 5v5" in run("rate dota.json", 1).err
    assert "missing damage_taken_share" in run("rate dota.json --model published", 1).err


def test_a_scoreboard_of_an_unknown_mode_is_refused(run, tmp_path):
    linear_scoreboard(tmp_path / "board.csv", DEATHS_PAY)
    assert "the modes are 1v1, 3v3, 5v5" in run("evaluate rating --data board.csv --model published --mode 2v2", 1).err


def test_a_trained_rating_rates_serves_and_steers_the_etl(run, tmp_path):
    linear_scoreboard(tmp_path / "board.csv", DEATHS_PAY)
    trained = run("train rating --data board.csv").out
    assert "Registered models:/kingmaker-hok-rating/1 as champion" in trained
    run("rate board.csv --out rated.csv")
    rated = pd.read_csv("rated.csv")
    assert rated["predicted_rating"].tolist() == pytest.approx(rated["rating"].tolist())
    scored = json.loads(run("evaluate rating --data board.csv --model published --json").out)
    assert scored["rmse"] == scored["baselines"]["published"]["rmse"] > 1

    mlflow = import_mlflow()
    mlflow.set_tracking_uri(None)
    from mlflow.pyfunc.scoring_server import invocations

    served = mlflow.pyfunc.load_model("models:/kingmaker-hok-rating@champion")

    def post(*records):
        body = json.dumps({"dataframe_records": records})
        return json.loads(invocations(body, "application/json", served, served.metadata.get_input_schema()).response)

    line = dict(zip(INDICATORS, LINE, strict=True))
    answers = post(line, line | {"hero": "廉颇", "result": "win", "duration_s": 900, "deaths": 3})["predictions"]
    assert [each["predicted_rating"] for each in answers] == pytest.approx([4.5, 5.5])
    assert served.predict(pd.DataFrame([line | {"gold_share": "21%"}]))["predicted_rating"][0] == pytest.approx(4.5)
    with pytest.raises(mlflow.MlflowException, match=r"row 2: deaths '-1' is negative") as refusal:
        post(line, line | {"deaths": -1})
    assert refusal.value.get_http_status_code() == 400

    [setting] = [shlex.split(line)[1] for line in trained.splitlines() if line.lstrip().startswith("--set")]
    assert best_game(tmp_path / "fitted", setting) == ["died-9"]
    assert best_game(tmp_path / "published") == ["died-1"]


def best_game(folder, *settings):
    """Of two games that differ only in their deaths, the one whose samples the performance filter keeps."""
    for number, deaths in enumerate((1, 9)):
        header, rows = dumps.tick_dump(number, tick_ms=1000)
        for player in header["players"]:
            player |= dict(zip(INDICATORS, LINE, strict=True)) | {"deaths": deaths}
        dumps.save_tick_dump(folder / "raw", header | {"match_id": f"died-{deaths}"}, rows)
    everything_trains = ["lake.validation_from=2090-01-01", "lake.test_from=2091-01-01"]
    config = load_config(None, [*settings, *everything_trains, "sampling.filter.always_keep=1"])
    etl([str(folder / "raw")], str(folder / "lake"), config.lake, config.sampling, runner=InProcess())
    return Lake(folder / "lake").dataset("samples").to_table(["match_id"])["match_id"].unique().to_pylist()

"""Training to registration and serving, through the commands, with the loop in this process."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc
import pytest
import torch

from kingmaker.cli import main
from kingmaker.commands import models
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.tables.frames import frames
from kingmaker.training.registry import publish, run
from kingmaker.training.registry.loading import load_model
from kingmaker.training.registry.promotion import aliases
from kingmaker.training.registry.tracking import TrackingError, connect, import_mlflow
from kingmaker.training.registry.workspace import Workspace
from tests import dumps
from tests.joint_lakes import riot_lake

NAME = "kingmaker-lol-joint"
QUICK = ["--set=ray.enabled=false", "--set=train.batch_size=128", "--set=train.validations=2"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A lake and a registry whose first version is poor, and whose second is good and the champion."""
    folder = tmp_path_factory.mktemp("registry") / "比赛 data"
    riot_lake(folder, range(50))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert train(steps=1) == train(steps=40) == main(["promote", NAME, "2"]) == 0
        yield folder


def train(*more, steps=1, data="lake"):
    return main(["train", "joint", "--data", data, *QUICK, f"--set=train.steps={steps}", *more])


def versions():
    return len(connect().search_model_versions(f"name = '{NAME}'"))


def test_the_alias_can_be_moved_by_hand_and_rolled_back(folder, capsys):
    assert aliases(connect(), NAME)["champion"] == "2"
    assert train(steps=2) == 0
    newest = str(versions())
    assert aliases(connect(), NAME) == {"champion": "2", "challenger": newest}
    assert main(["promote", NAME, "challenger"]) == 0
    assert aliases(connect(), NAME) == {"champion": newest}
    for expected in ("2", "1"):
        assert main(["promote", NAME, "--rollback"]) == 0
        assert aliases(connect(), NAME)["champion"] == expected
    assert main(["promote", NAME, "--rollback"]) == main(["promote", NAME, "99"]) == 1
    assert train("--set=registry.promote=false", steps=40) == 0
    assert aliases(connect(), NAME)["champion"] == "1"
    assert main(["promote", NAME, "2"]) == main(["models"]) == 0
    assert "promotion is off" in capsys.readouterr().out


def test_models_lists_every_page(folder, monkeypatch, capsys):
    monkeypatch.setattr(models, "PAGE", 1)
    assert main(["models"]) == 0
    assert capsys.readouterr().out.count(NAME) == versions() > 1


def test_the_run_has_the_config_metrics_code_fingerprint_and_plots(folder):
    client = connect()
    logged_run = client.get_run(client.get_model_version(NAME, "2").run_id)
    assert logged_run.info.status == "FINISHED"
    assert logged_run.data.params["data_fingerprint"] == Lake("lake").fingerprint
    assert logged_run.data.params["train.steps"] == "40"
    assert logged_run.data.params["code_digest"]
    figures = json.loads(Path(client.download_artifacts(logged_run.info.run_id, "evaluation/figures.json")).read_text())
    logged = logged_run.data.metrics["evaluation/baselines/gold/log_loss"]
    assert logged == pytest.approx(figures["baselines"]["gold"]["log_loss"]) and logged < 0.69
    assert [metric.step for metric in client.get_metric_history(logged_run.info.run_id, "validation/loss")] == [20, 40]
    saved = {entry.path for entry in client.list_artifacts(logged_run.info.run_id, "evaluation")}
    assert {"evaluation/model-card.md", "evaluation/reliability.png"} <= saved
    assert not os.listdir("data/checkpoints")


def test_predict_gives_the_lakes_numbers_and_imports_no_spark_ray_or_mlflow(folder):
    code = (
        "import sys, kingmaker.cli as c; c.main(sys.argv[1:]); print({'ray', 'pyspark', 'mlflow'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "predict", "raw/7.json", "raw/timeline/7.json", "--out", "out/7.parquet"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
    stored = Lake("lake").dataset("frames").to_table(filter=pc.field("match_id") == "NA1_7")
    fresh = frames(read_matches(["raw/7.json", "raw/timeline/7.json"])[0])
    assert fresh.drop_columns("split").to_pylist() == stored.drop_columns("split").to_pylist()
    expected = load_model("joint", game="lol").predict(stored).to_pandas()
    pd.testing.assert_frame_equal(pd.read_parquet("out/7.parquet"), expected)


def test_predict_prints_csv_and_names_what_is_wrong(folder, capfd):
    assert main(["predict", "raw/7.json", "raw/timeline/7.json", "--model", f"models:/{NAME}/1"]) == 0
    assert capfd.readouterr().out.startswith("match_id,t_s,blue_win_probability,side_bias,contribution_gold,")
    dota = str(dumps.save("other/dota.json", dumps.opendota()))
    for arguments, cause in (
        ([dota, "--model", "kingmaker-dota2-joint@champion"], "has no kingmaker-dota2-joint@champion"),
        ([dota, "--model", f"models:/{NAME}@champion"], "not of dota2"),
        (["raw/7.json", "--out", "x.txt"], "x.txt"),
        (["raw/timeline/7.json"], "no usable match"),
    ):
        assert main(["predict", *arguments]) == 1
        assert cause in capfd.readouterr().err


def test_evaluate_prints_one_json_object(folder, capsys):
    assert main(["evaluate", "joint", "--data", "lake", "--json", "--split", "all"]) == 0
    out, err = capsys.readouterr()
    figures = json.loads(out)
    assert figures["baselines"]["gold"]["log_loss"] < 0.69 > figures["log_loss"]
    assert figures["trained_on_matches"] == len(load_model("joint", game="lol").trained_on)
    assert "flatter" in err


SERVE = """
import json, sys, mlflow
from mlflow.pyfunc import scoring_server
model = mlflow.pyfunc.load_model("models:/kingmaker-lol-joint@champion")
schema = model.metadata.get_input_schema()
def ask(body):
    try:
        reply = scoring_server.invocations(json.dumps(body), "application/json", model, schema)
        return json.loads(reply.response)["predictions"]
    except mlflow.MlflowException as error:
        return [error.get_http_status_code(), error.message[-200:]]
print(json.dumps([len(model.predict(model.input_example)), *map(ask, json.load(sys.stdin))]))
"""


def test_pyfunc_loads_in_another_process_and_folder_and_takes_documents_or_frames(folder, tmp_path):
    halves = dumps.riot(7)
    table = frames(read_matches(["raw/7.json", "raw/timeline/7.json"])[0])
    bodies = [
        {"dataframe_records": [{"document": half} for half in halves]},
        {"dataframe_records": [{"document": json.dumps(half)} for half in halves]},
        {"dataframe_records": table.to_pylist()},
        {"dataframe_records": [{"document": {"status": "nonsense"}}]},
    ]
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/data/mlflow.db"}
    printed = subprocess.check_output(
        [sys.executable, "-c", SERVE], input=json.dumps(bodies), text=True, cwd=tmp_path, env=environment
    )
    example_rows, *answers, (status, message) = json.loads(printed)
    expected = load_model("joint", game="lol").predict(table)["blue_win_probability"].to_pylist()
    assert example_rows == 3
    for answer in answers:
        assert [row["blue_win_probability"] for row in answer] == pytest.approx(expected, abs=1e-6)
    assert status == 400
    assert "document 1" in message


def test_a_model_is_kept_when_mlflow_fails_at_the_end_and_registered_exactly_once(folder, monkeypatch, capsys):
    def fail(*arguments):
        raise TrackingError("MLflow is down")

    before = versions()
    with monkeypatch.context() as patch:
        patch.setattr(publish, "connect", fail)
        assert train(steps=3) == 1
    (kept,) = (folder / "data/checkpoints").iterdir()
    assert f"kingmaker register '{kept}'" in capsys.readouterr().err
    assert versions() == before
    with monkeypatch.context() as patch:
        patch.setattr(publish, "assign_alias", fail)  # after the version is made
        assert main(["register", str(kept)]) == 1
    assert main(["register", str(kept)]) == 0
    assert versions() == before + 1
    assert main(["register", str(kept)]) == 1


@pytest.mark.parametrize("original", ["kept", "gone"])
def test_a_store_works_where_it_is_copied_or_moved_to(folder, tmp_path, monkeypatch, original):
    expected, first, second = load_model("joint", game="lol").state_dict(), tmp_path / "first", tmp_path / "100% 新"
    monkeypatch.chdir(shutil.copytree(folder, first))
    connect()
    monkeypatch.chdir(shutil.copytree(first, second) if original == "kept" else first.rename(second))
    before = sorted(first.rglob("*"))
    torch.testing.assert_close(load_model("joint", game="lol").state_dict(), expected)
    assert train() == 0
    client = connect()
    for version in client.search_model_versions():
        assert client.get_model_version_download_uri(NAME, version.version).startswith(second.as_uri())
        assert client.list_artifacts(version.run_id, "model")
    assert sorted(first.rglob("*")) == before


def test_a_store_that_is_copied_without_its_artifacts_keeps_finding_them(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(folder / 'data/mlflow.db', tmp_path)}")
    assert load_model("joint", game="lol").trained_on


def test_a_training_runs_once_at_a_time_and_leaves_no_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    workspace = Workspace("checkpoints/one")
    with run._alone(workspace), pytest.raises(KingmakerError, match="already running"), run._alone(workspace):
        pass
    assert not list(tmp_path.iterdir())


def test_a_diverged_training_registers_nothing(folder, capsys):
    before = versions()
    assert train("--set=train.learning_rate=1e30", steps=20) == 1
    assert "not finite" in capsys.readouterr().err
    assert versions() == before
    client = connect()
    assert client.search_runs([client.get_experiment_by_name("kingmaker").experiment_id])[0].info.status == "FAILED"


def test_an_unreachable_mlflow_fails_at_once_without_showing_its_password(folder, monkeypatch, capsys):
    import_mlflow()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
        assert train() == 1
    error = capsys.readouterr().err
    assert "MLflow at http://127.0.0.1" in error
    assert "hunter2" not in error
    assert "Training" not in error


def test_a_job_refuses_a_store_inside_its_working_directory(folder, tmp_path, monkeypatch, capsys):
    job = tmp_path / "runtime_resources/working_dir_files/_ray_pkg_1"
    job.mkdir(parents=True)
    monkeypatch.chdir(job)
    assert train(data=str(folder / "lake")) == 1
    assert "which Ray deletes" in capsys.readouterr().err
    assert not list(job.iterdir())


LOAD = """
import sys, mlflow
if sys.argv[2] == "absent":  # as on a server that has only the model's requirements
    sys.path[:] = [path for path in sys.path if not path.endswith(".editable")]
model = mlflow.pyfunc.load_model(sys.argv[1])
rows = len(model.predict(model.input_example))
import kingmaker, pipelines, training
print(rows, training.OWNER, pipelines.OWNER, "kingmaker.zip" in kingmaker.__file__)
"""


@pytest.mark.parametrize("installed", ["present", "absent"])
def test_a_models_own_code_is_used_only_where_kingmaker_is_not_installed(folder, tmp_path, installed):
    (tmp_path / "training").mkdir()
    for name in ("training/__init__.py", "pipelines.py"):
        (tmp_path / name).write_text("OWNER = 'user'")
    source = connect().get_model_version(NAME, "2").source
    printed = subprocess.check_output([sys.executable, "-c", LOAD, source, installed], text=True, cwd=tmp_path)
    assert printed.split() == ["3", "user", "user", str(installed == "absent")]

"""What a release stored opens, whole, in every later one.

Each archive in `released/` holds a lake of invented matches, tiny models trained on it, and the answers that they gave
when they were stored. Add one for each new format; never remake an old one.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import kingmaker
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from kingmaker.pipelines.lake.manifest import FORMAT_VERSION
from kingmaker.pipelines.tables.samples.packing import INPUTS, unpack
from kingmaker.pipelines.tables.schemas import FRAMES
from kingmaker.training.policy.features import observed
from kingmaker.training.rating import serving
from kingmaker.training.registry.storage import read_model
from tests import dumps
from tests.reading import committed, ordered
from tests.runners import InProcess

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def answers(folder):
    lake = Lake(folder / "lake")
    (dota,) = lake.matches("dota2", ["1"])
    (riot,), (kpl,) = lake.matches("lol", ["NA1_1"]), lake.matches("hok", ["77_1_1700000000"])
    samples = ordered(lake.dataset("samples").to_table())[:3]
    with torch.no_grad():
        heads = read_model(folder / "policy")(
            **observed(unpack({n: samples[n].combine_chunks() for n in INPUTS.names}))
        )
    result = {f"policy {name}": heads[name].flatten().tolist() for name in ("action", "move_direction")}
    for path in folder.glob("joint-*"):
        model = read_model(path)
        result[path.name] = kingmaker.predict(riot if model.spec.game == "lol" else dota, model)[
            "blue_win_probability"
        ].to_pylist()
    for path in folder.glob("rating-*"):
        result[path.name] = kingmaker.rate(kpl, read_model(path))["predicted_rating"].to_pylist()
    return result


def test_models_answer_as_they_did(stored):
    now = answers(stored)
    for name, then in json.loads((stored / "answers.json").read_text()).items():
        np.testing.assert_allclose(now[name], then, atol=1e-4, err_msg=name)


def test_one_run_leaves_every_file_with_all_the_columns(stored):
    etl([dumps.save(stored / "dota.json", dumps.opendota(9))], stored / "lake", runner=InProcess())
    assert Lake(stored / "lake").manifest.kingmaker_lake == FORMAT_VERSION
    for file in (stored / "lake" / "frames").rglob("*.parquet"):
        assert {*pq.read_schema(file).names, "game"} == set(FRAMES.names)
    names = Lake(stored / "lake").dataset("frames", game="dota2").to_table(["blue_team"])["blue_team"]
    assert set(names.to_pylist()) == {"Alpha"}  # also of the match whose raw file is gone


def test_a_lake_takes_new_matches_and_rebuilds_without_loss(stored):
    before = committed(stored / "lake")
    assert all(len(before[table]) for table in PUBLIC if table != "events")
    late_match = dumps.save(stored / "9.json", dumps.riot(9, minutes=5)[0])
    rows = etl([late_match], stored / "lake", runner=InProcess(), rebuild=True).rows
    # The lake held that match's timeline.
    added = {"matches": 1, "players": 10, "frames": 11, "samples": 0, "rejects": -1}
    assert rows == {table: len(before[table]) + added[table] for table in added} | {"events": rows["events"]}
    assert rows["events"] > 0


SAVE = """
import sys, pathlib
from training.pyfunc import save_pyfunc
from training.storage import read_model
save_pyfunc(read_model(pathlib.Path(sys.argv[1])), None, pathlib.Path(sys.argv[2]))
"""
LOAD = "import sys, mlflow; m = mlflow.pyfunc.load_model(sys.argv[1]); print(m.predict(m.input_example).iloc[0, 0])"


def test_a_model_that_release_0_2_registered_loads_through_mlflow_and_through_kingmaker(tmp_path):
    with tarfile.open(ARCHIVES[1]) as archive:
        archive.extractall(tmp_path, filter="data")
    code = subprocess.run(
        ["git", "archive", "7abd8f4", "pipelines", "training"], cwd=ARCHIVES[1].parents[2], capture_output=True
    )
    if code.returncode:
        pytest.skip("this checkout has no history, and so not the code that such a model carries")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=code.stdout, check=True)
    subprocess.run([sys.executable, "-c", SAVE, "rating-context", "registered/model"], cwd=tmp_path, check=True)
    folder = tmp_path / "registered" / "model"
    assert "loader_module: training.pyfunc" in (folder / "MLmodel").read_text()
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    theirs = subprocess.check_output([sys.executable, "-c", LOAD, "model"], cwd=folder.parent, env=environment)
    model = kingmaker.load_model("rating", folder)
    assert serving.predict(model, serving.example(model, None), None).iloc[0, 0] == pytest.approx(float(theirs))

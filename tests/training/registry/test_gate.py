"""The gate, `compare` and `monitor`. Match n of the invented League matches is played on day n."""

import json
import shlex
import shutil
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kingmaker.cli import main
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry import run as training
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.gate import Pairing
from kingmaker.training.registry.loading import INSIDE, fetched, load_model
from kingmaker.training.registry.provenance import PROVENANCE, Contender
from kingmaker.training.registry.tracking import connect
from tests import dumps, ratings
from tests.joint_lakes import lake_of, riot_lake
from tests.runners import InProcess

CHAMPION = "models:/kingmaker-lol-joint@champion"
QUICK = "--set ray.enabled=false --set train.steps=40 --set train.batch_size=128 --set train.validations=1"


def day(number):
    return date(2023, 11, 14) + timedelta(number)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A lake of 400 matches, whose champion knows the first 320."""
    folder = tmp_path_factory.mktemp("gate")
    lake_of(dumps.save_riot(folder / "raw", range(400), minutes=11), folder / "lake")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr(training, "save_evaluation", lambda *_: None)  # its plots take longer than the fit
        assert main(shlex.split(f"train joint --data lake --until {day(319)} {QUICK}")) == 0
        yield folder


@pytest.fixture
def run(folder, tmp_path, monkeypatch, capsys):
    """With a copy of that registry. Gives the JSON that a command prints."""
    shutil.copytree(folder / "data", tmp_path / "data")
    (tmp_path / "lake").symlink_to(folder / "lake")
    monkeypatch.chdir(tmp_path)

    def running(command, *settings, status=0):
        changes = [f"--set={each}" for each in settings]
        assert main([*shlex.split(f"{command} --json {QUICK}"), *changes]) == status
        return json.loads(capsys.readouterr().out)

    return running


def held_out(first=0):
    request = Request(kind="joint", data="lake", settings=None)
    return [each for each in request.match_ids("validation") if int(each[4:]) >= first]


def test_a_model_of_the_last_days_is_judged_on_all_that_the_champion_covers(run):
    outcome = run(f"train joint --data lake --since {day(320)}", "train.steps=2")
    assert (outcome["alias"], outcome["promoted"], outcome["version"]) == ("challenger", False, "2")
    assert outcome["comparison"]["matches"] == len(held_out()) > 30
    assert outcome["comparison"]["interval"][1] < 0 and not outcome["comparison"]["retrained"]

    assert run("compare challenger champion --data lake")["passes"]  # had it been first, it could be replaced
    shown = run("compare champion challenger --data lake")
    assert all(shown[name] == outcome["comparison"][name] for name in ("gain", "interval", "by_phase", "passes"))
    assert [each["phase"] for each in shown["by_phase"]] == ["from 0:00", "from 10:00"]
    assert shown["settings"]["train.steps"] == ["40", "2"]
    assert shown["settings"]["selection.since"] == [None, str(day(320))]
    request = Request(kind="joint", data="lake", settings=None)
    figures = task_of("joint").evaluate(load_model("joint", CHAMPION), request, held_out()).figures
    assert shown["a"]["log_loss"] == pytest.approx(figures["log_loss"])


def test_only_the_champions_recipe_on_more_matches_may_pass_within_the_margins(run):
    wide = ["registry.margin=0.5", "registry.worst_case=1"]  # invented matches are few, and their losses small
    refused = run("compare champion trial --data lake", *wide, "registry.min_matches=1000")
    assert not refused["passes"] and "1,000 matches" in refused["reason"]
    assert run("compare champion train.steps=39 --data lake", *wide)["bars"] == [0, 0]
    outcome = run("train joint --data lake", *wide, "train.seed=1")
    assert outcome["promoted"] and outcome["comparison"]["retrained"]
    same = run("compare champion champion --data lake", *wide)
    assert (same["gain"], same["passes"], same["settings"]) == (0, False, {})


@pytest.mark.parametrize(
    ("worse_by", "noise", "passes"), [(0.003, 0.02, True), (0.009, 0.0, False), (0.0, 0.2, False), (np.nan, 0, False)]
)
def test_a_retrained_model_is_refused_if_it_is_worse_or_might_be_much_worse(worse_by, noise, passes):
    old, new = (Contender("", SimpleNamespace(kind="joint", trained_on={*range(count)})) for count in (100, 101))
    losses = {"champion": 0.5, "challenger": 0.5 + worse_by + np.resize([noise, -noise], 100)}
    rows = pd.DataFrame({"match_id": range(100), "part": "all", "weight": 1} | losses)
    assert Pairing(old, new, rows, RegistryConfig()).passes == passes


def test_a_lake_of_only_new_matches_is_not_all_the_evidence(run, tmp_path):
    outcome = run(f"train joint --data {riot_lake(tmp_path / 'week', range(500, 520))}", "train.steps=2")
    assert outcome["comparison"]["matches"] > len(held_out()) and not outcome["promoted"]


def test_trials_and_folders_are_compared_without_registering_anything(run, tmp_path, capsys):
    with fetched(CHAMPION) as stored:
        shutil.copytree(stored, tmp_path / "folder" / INSIDE)
    shown = run("compare folder 'train.steps=1 joint.role=false' --data lake")
    assert shown["gain"] < 0 and shown["settings"]["joint.role"] == ["True", "False"]
    (tmp_path / "folder" / INSIDE / PROVENANCE).unlink()  # as an earlier release stored it
    (tmp_path / "small.yaml").write_text("joint: {embedding: 2}")
    assert main(shlex.split(f"compare folder small.yaml --data lake {QUICK}")) == 0
    assert ["joint.embedding", "8", "2"] in map(str.split, capsys.readouterr().out.splitlines())
    assert len(connect().search_model_versions()) == 1


def test_monitor_scores_what_came_since_and_exits_with_3_on_drift(run, tmp_path):
    healthy = run("monitor joint --data lake")
    assert (healthy["matches"], healthy["drift"], list(healthy["baselines"])) == (80, False, ["gold"])
    assert "Too early" in run(f"monitor joint --data lake --until {day(319)}")["reason"]
    with fetched(CHAMPION) as stored:
        provenance = (stored / PROVENANCE).rename(tmp_path / PROVENANCE)
        older = run("monitor joint --data lake")
        provenance.rename(stored / PROVENANCE)
    assert older["promised"]["log_loss"] == pytest.approx(healthy["promised"]["log_loss"]) and older["matches"] >= 80

    for number in range(500, 540):  # a patch in which the side behind wins
        match, timeline = dumps.riot(number)
        for team in match["info"]["teams"]:
            team["win"] = not team["win"]
        dumps.save(tmp_path / "patched" / f"{number}.jsonl", [match, timeline])
    drifted = run(f"monitor joint --data {lake_of('patched', 'patched-lake')}", status=3)
    assert drifted["drift"] and drifted["promised"]["log_loss"] == healthy["promised"]["log_loss"]


@pytest.mark.parametrize("config", [LakeConfig(), LakeConfig(validation_from=day(5), test_from=day(10))])
def test_the_hold_out_rolls_with_no_rebuild(tmp_path, config):
    for last in (40, 60):
        raw = dumps.save_riot(tmp_path / "raw", range(last - 40, last), minutes=5)
        etl([str(raw)], str(tmp_path / "lake"), config, runner=InProcess())
        request = Request(kind="joint", data=str(tmp_path / "lake"), settings=None, holdout_days=10)
        train = [int(each[4:]) for each in request.match_ids("train")]
        assert last - 14 < max(train) < last - 10
        assert sum(int(each[4:]) >= last - 10 for each in request.match_ids("validation")) >= 7


def test_a_rating_goes_through_the_same_gate(run, tmp_path):
    data = "rating --data " + ratings.lake_of(tmp_path / "rated", map(ratings.battle, range(160)))
    assert run(f"train {data} --until 2023-08-15", "rating.preset=published")["promoted"]
    assert run(f"train {data} --until 2023-08-15", "rating.preset=linear")["promoted"]
    refused = run(f"train {data}", "rating.preset=published")
    assert refused["comparison"]["b"]["rmse"] > refused["comparison"]["a"]["rmse"] and not refused["promoted"]
    assert run(f"compare published champion --data {tmp_path}/rated/lake")["passes"]
    checked = run(f"monitor {data}", status=3)  # all of them are of a season that the ratings changed in
    assert checked["matches"] > 10 and checked["rmse"] == pytest.approx(checked["baselines"]["least_squares"]["rmse"])


def test_a_heros_policy_starts_from_its_own_champion_and_goes_through_the_same_gate(run, tmp_path):
    for number in range(4):
        dump = dumps.tick_dump(number, tick_ms=5000, game="arena", heroes=list(range(1, 11)))
        dumps.save_tick_dump(tmp_path / "ticks", *dump)
    command, short = f"train policy --data {lake_of('ticks', 'ticks-lake')}", "train.steps=1"
    run(command, short)
    first, second = (run(f"{command} --hero 1 --from champion", short) for _ in range(2))
    starts = [connect().get_run(each["run_id"]).data.params["start"] for each in (first, second)]
    assert starts[0] != starts[1]
    assert first["promoted"] and not second["promoted"] and "5 matches" in second["reason"]
    assert pd.notna(second["comparison"]["gain"])
    assert not run("monitor policy --data ticks-lake --hero 1")["drift"]

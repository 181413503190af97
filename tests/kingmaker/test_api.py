"""`import kingmaker`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import kingmaker
from kingmaker.cli import main
from kingmaker.pipelines.match.box_scores import PUBLISHED
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.training.policy.agent import Agent
from kingmaker.training.registry import loading
from tests import dumps, ratings

pytestmark = pytest.mark.usefixtures("no_registry")

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")


def test_importing_loads_no_library_and_touches_nothing(tmp_path):
    script = """
import os, sys
before, environment = set(sys.modules), dict(os.environ)
import kingmaker
assert dict(os.environ) == environment
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == [b"kingmaker"]
    assert not list(tmp_path.iterdir())


def test_every_call_is_documented():
    assert set(re.findall(r"^\| `(\w+)", PAGE, re.MULTILINE)) >= set(kingmaker.__all__)


def test_the_documented_example_runs(model_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loading, "_source", lambda **_: model_folder("lol"))
    for name, half in zip(("match.json", "timeline.json"), dumps.riot(5), strict=True):
        dumps.save(name, half)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert "percentage point" in capsys.readouterr().out
    assert "NA1_5" in Path("report.html").read_text("utf-8")


def test_paths_documents_and_matches_all_give_the_commands_table(model_folder, tmp_path):
    raw, folder = dumps.save_riot(tmp_path / "raw", [5]), model_folder("lol")
    assert main(["predict", str(raw), "--model", folder, "--out", str(tmp_path / "out.parquet")]) == 0
    documents = [json.dumps(half).encode() for half in dumps.riot(5)]
    for given, model in [
        (raw, Path(folder)),
        (documents, folder),
        (kingmaker.read_match(raw), kingmaker.load_model("joint", folder)),
    ]:
        assert kingmaker.predict(given, model).equals(pq.read_table(tmp_path / "out.parquet"))
    chances = {row["t_s"]: row["blue_win_probability"] for row in kingmaker.predict(raw, folder).to_pylist()}
    explained = kingmaker.explain(raw, folder, count=2).to_pylist()
    assert len(explained) == 2
    for swing in explained:
        own = [abs((swing["team"] == "red") - chances[swing[time]]) for time in ("start_s", "end_s")]
        assert [swing["before"], swing["after"]] == own == sorted(own)
        assert swing["cause"].startswith(swing["team"].title())


def test_rate_takes_matches_and_scoreboards(tmp_path):
    board = kingmaker.rate(ratings.linear_scoreboard(tmp_path / "scores.csv", np.array(PUBLISHED)))
    assert board["predicted_rating"].to_pylist() == pytest.approx([float(each) for each in board["rating"].to_pylist()])
    players = kingmaker.rate(json.dumps(ratings.battle(1)).encode(), "published")
    first = players.to_pylist()[0]
    assert len(players) == 10
    assert first["predicted_rating"] == pytest.approx(
        np.dot(PUBLISHED, [1, *map(first.get, ratings.HEADER.split(","))])
    )


@pytest.mark.parametrize("tick_ms", [50, 500])
def test_act_decides_as_an_agent_that_played_every_tick(tick_ms, model_folder, tmp_path):
    header, rows = dumps.tick_dump(1, 60 * tick_ms // 1000, tick_ms, "arena", list(range(1, 11)))
    match = kingmaker.read_match(dumps.save_tick_dump(tmp_path, header | {"winner": None, "finished": False}, rows))
    policy = kingmaker.load_model("policy", model_folder("arena", "policy"))
    agent = Agent(policy, LineUps.of(match), np.ones((1, 10), bool))
    for tick in range(41):
        expected = agent.act({name: values[10 * tick : 10 * tick + 10] for name, values in match.ticks.items()})
    decided = kingmaker.act(match, policy, t_s=40.5 * tick_ms / 1000)
    assert decided["action"].to_pylist() == [ACTIONS[action] for action in expected.action]
    assert decided["dx"].to_pylist() == pytest.approx(expected.dx, abs=1e-5)
    assert set(kingmaker.act(match, policy)["t_ms"].to_pylist()) == {59 * tick_ms}
    with pytest.raises(kingmaker.KingmakerError, match="has ticks from 0 s"):
        kingmaker.act(match, policy, t_s=1e6)


def test_a_damaged_model_is_named(model_folder, tmp_path):
    folder = Path(shutil.copytree(model_folder("lol"), tmp_path / "model"))
    own, other = (Path(model_folder(game), "weights.npz").read_bytes() for game in ("lol", "hok"))
    for weights in (own[: len(own) // 2], b"", b"version https://git-lfs.github.com/spec/v1", other):
        (folder / "weights.npz").write_bytes(weights)
        with pytest.raises(kingmaker.KingmakerError, match="is damaged"):
            kingmaker.load_model("joint", folder)


def test_mistakes_raise_one_kind_of_error(model_folder, tmp_path):
    raw, hok = dumps.save_riot(tmp_path, [1, 2]), kingmaker.load_model("joint", model_folder("hok"))
    for call, cause in [
        (lambda: kingmaker.read_match(raw), "there are 2"),
        (lambda: kingmaker.read_match(b"{"), "bad_json"),
        (lambda: kingmaker.read_match({"info": {}}), "not a dict"),
        (lambda: kingmaker.read_matches(tmp_path / "nothing"), "no such file"),
        (lambda: kingmaker.load_model("winner"), "the kinds are"),
        (lambda: kingmaker.load_model("joint", game="chess"), "the games are"),
        (lambda: kingmaker.load_model("joint", mode="2v2"), "the modes are"),
        (lambda: kingmaker.draft([1]), "the starter knows no heroes"),
        (lambda: kingmaker.predict(raw, hok), "joint model of hok"),
        (lambda: kingmaker.explain(raw, hok, language="fr"), "no language"),
        (lambda: kingmaker.act(raw / "1.json"), "has no ticks"),
    ]:
        with pytest.raises(kingmaker.KingmakerError, match=cause):
            call()

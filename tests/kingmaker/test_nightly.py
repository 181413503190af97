"""docs/nightly.md on real matches."""

import contextlib
import json
import re
import shlex
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from kingmaker.cli import main, parser
from kingmaker.config import load_config
from kingmaker.pipelines.jobs import spark
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry import run
from kingmaker.training.registry.gate import Pairing, compare
from kingmaker.training.registry.loading import load_model
from kingmaker.training.registry.provenance import trial
from tests.joint_lakes import lake_of
from tests.runners import InProcess

PAGE = (Path(__file__).parents[2] / "docs" / "nightly.md").read_text("utf-8")
JOB = re.findall(r"^kingmaker (.*?)(?: >>.*|;.*| \|\|.*)?$", re.search(r"```bash\n(.*?)```", PAGE, re.S)[1], re.M)


def played(file):
    started = re.search(rb'"start_time": ?(\d+)', file.read_bytes())
    return started and datetime.fromtimestamp(int(started[1]), UTC).date()


def test_the_job_is_made_of_valid_commands():
    etl, monitor, train = (parser().parse_args(shlex.split(line)) for line in JOB)
    assert etl.out == monitor.data == train.data
    assert load_config(None, train.set).registry.holdout_days == 14


@pytest.mark.cluster
def test_the_job_runs_through_a_year_of_dota(real, tmp_path, monkeypatch, capsys):
    waiting = {file: day for file in real("opendota").rglob("*.json") if (day := played(file))}
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(spark, "spark_runner", lambda _: contextlib.nullcontext(InProcess()))
    monkeypatch.setattr(run, "save_evaluation", lambda *_: None)  # its plots take longer than the fit
    Path("dumps").mkdir()

    def kingmaker(line):
        assert main([*shlex.split(line), "--set=ray.enabled=false"]) == 0, line
        return capsys.readouterr().out

    (etl, monitor, train), nights = JOB, []
    for month in range(1, 13):
        tonight = date(2023, month, 28)
        for file in [file for file, day in waiting.items() if day <= tonight]:
            Path("dumps", f"{len(waiting)}.json").symlink_to(file)
            del waiting[file]
        kingmaker(etl)
        checked = json.loads(kingmaker(monitor)) if nights else None
        nights.append((checked, json.loads(kingmaker(train))))

    judged = [outcome for _, outcome in nights[1:] if outcome["comparison"]["retrained"]]
    assert len(judged) >= 6 and sum(outcome["promoted"] for outcome in judged) >= 0.75 * len(judged)
    assert sum(checked["matches"] for checked, _ in nights[1:]) > 300
    request = Request(kind="joint", data="data/lake", settings=None)
    days = dict(zip(*request.matches.select(["match_id", "date"]).to_pydict().values(), strict=True))
    newest_trained = max(days[each] for each in load_model("joint", game="dota2").trained_on)
    assert date(2023, 8, 1) < newest_trained <= max(days.values()) - timedelta(14)


@pytest.mark.cluster
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("name", "kind"), [("opendota", "joint"), ("kpl", "joint"), ("kpl", "rating")])
def test_a_clearly_worse_model_never_takes_the_alias(real, tmp_path, name, kind):
    """Each night the recipe challenges, and so do spoilt ones. Each of those is also judged as if its fault did not
    show in its settings. It is clearly worse if it loses over 2% on the matches that the gate did not see."""
    config = load_config()
    everything = Request(kind=kind, data=lake_of(real(name), tmp_path / "lake"), settings=getattr(config, kind))
    everything = everything.changed(selection=Selection(mode="5v5"))
    rows = everything.matches.select(["match_id", "date", "split"]).to_pandas().dropna()
    days, count = sorted(rows["date"]), Counter()

    def fitted(tonight, *settings, since=None):
        chosen = load_config(None, settings)
        selection = Selection(mode="5v5", since=since, until=tonight)
        return trial("a trial", everything.changed(selection=selection, train=chosen.train))

    def loses(champion, challenger, seen):
        unseen = sorted(set(rows["match_id"]) - set(seen) - champion.model.trained_on - challenger.model.trained_on)
        old, new = (task_of(kind).match_losses(each.model, everything, unseen) for each in (champion, challenger))
        both = old.assign(champion=old["loss"], challenger=new["loss"])
        a, b = (Pairing(champion, challenger, both, config.registry).figures()[key] for key in "ab")
        return b[task_of(kind).METRIC] > 1.02 * a[task_of(kind).METRIC]

    places = [len(days) * (8 + night) // 20 - 1 for night in range(13)]
    champion = fitted(days[places[0]])
    for place in places[1:]:
        tonight = days[place]
        lake = everything.changed(selection=Selection(mode="5v5", until=tonight))
        spoilt = [fitted(tonight, since=days[place - 60]), fitted(tonight, "train.steps=3")]
        spoilt.append(fitted(tonight, "train.steps=100", "train.learning_rate=1"))
        for challenger in [*spoilt, *(each._replace(provenance=None) for each in spoilt[1:])]:
            pairing = compare(champion, challenger, lake, config.registry)
            if loses(champion, challenger, pairing.rows["match_id"]):
                count.update({"clearly worse": 1, "clearly worse and promoted": pairing.passes})
        retrained = fitted(tonight)
        pairing = compare(champion, retrained, lake, config.registry)
        count.update({"retrained": 1, "retrained and promoted": pairing.passes})
        print(tonight, pairing.reason)
        champion = retrained if pairing.passes else champion
    print(name, kind, dict(count))
    assert count["clearly worse"] >= 10 and not count["clearly worse and promoted"]
    assert count["retrained and promoted"] >= 0.75 * count["retrained"]

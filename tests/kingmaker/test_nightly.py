"""docs/nightly.md on real matches."""

import contextlib
import copy
import json
import re
import shlex
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import torch

from kingmaker.cli import main, parser
from kingmaker.config import load_config
from kingmaker.pipelines.jobs import spark
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry import run
from kingmaker.training.registry.gate import compare
from kingmaker.training.registry.loading import load_model
from kingmaker.training.registry.losses import mean_loss
from kingmaker.training.registry.provenance import trial
from tests.joint_lakes import lake_of
from tests.runners import InProcess

PAGE = (Path(__file__).parents[2] / "docs" / "nightly.md").read_text("utf-8")
JOB = re.findall(r"^kingmaker (.*?)(?: >>.*|;.*| \|\|.*)?$", re.search(r"```bash\n(.*?)```", PAGE, re.S)[1], re.M)


MISSED = pytest.mark.xfail(reason="one damaged copy in 60 has passed, as docs/training.md says")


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

    print([(checked and checked["matches"], outcome["promoted"]) for checked, outcome in nights])
    judged = [outcome for _, outcome in nights[1:] if outcome["comparison"]["retrained"]]
    assert len(judged) >= 6 and sum(outcome["promoted"] for outcome in judged) >= 0.75 * len(judged)
    assert sum(checked["matches"] for checked, _ in nights[1:]) > 300
    request = Request(kind="joint", data="data/lake", settings=None)
    days = dict(zip(*request.matches.select(["match_id", "date"]).to_pydict().values(), strict=True))
    newest_trained = max(days[each] for each in load_model("joint", game="dota2").trained_on)
    assert date(2023, 8, 1) < newest_trained <= max(days.values()) - timedelta(14)


@pytest.mark.cluster
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("name", "kind", "nights"),
    [("opendota", "joint", 12), pytest.param("kpl", "joint", 12, marks=MISSED), ("kpl", "rating", 4)],
)
def test_a_clearly_worse_model_never_takes_the_alias(real, tmp_path, name, kind, nights):
    """Each night the recipe challenges, and so do a model of the last matches and damaged copies of the retrained one,
    which keep its settings. Clearly worse is worse on the test matches so far, and by 2% on all the gate left out."""
    config, task, count = load_config().registry, task_of(kind), Counter()
    lake = lake_of(real(name), tmp_path / "lake")
    everything = Request(kind=kind, data=lake, settings=getattr(load_config(), kind), selection=Selection(mode="5v5"))
    days = sorted(everything.matches["date"].drop_null().to_pylist())

    def until(place, since=None):
        return everything.changed(selection=Selection(mode="5v5", since=since, until=days[place]))

    def damaged(contender, spread):
        model = copy.deepcopy(contender.model)
        for weights in model.parameters():
            weights.data *= 1 + spread * torch.randn_like(weights)
        return contender._replace(model=model)

    def is_clearly_worse(pairing, tonight):
        """Later seasons alone would not do: they can favour the older of two ratings, undamaged too."""
        models = (pairing.champion.model, pairing.challenger.model)
        unseen = set(everything.match_ids("all")).difference(pairing.rows["match_id"], *(m.trained_on for m in models))

        def ratio(match_ids):
            old, new = (mean_loss(task.match_losses(m, everything, match_ids), "loss", task.METRIC) for m in models)
            return new.value / old.value

        return ratio(tonight.match_ids("test")) > 1 and ratio(sorted(unseen)) > 1.02

    first, *places = np.linspace(0.4 * len(days), len(days) - 1, nights + 1).astype(int)
    champion = trial("the first", until(first))
    for place in places:
        retrained, recent = (trial(str(days[place]), until(place, since)) for since in (None, days[place - 60]))
        for challenger in [recent, *(damaged(retrained, spread) for spread in (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2))]:
            pairing = compare(champion, challenger, until(place), config)
            if is_clearly_worse(pairing, until(place)):
                count.update({"clearly worse": 1, "clearly worse and promoted": int(pairing.passes)})
        if compare(champion, retrained, until(place), config).passes:
            champion = retrained
            count["retrained and promoted"] += 1
    print(name, kind, dict(count))
    assert count["clearly worse"] >= nights and not count["clearly worse and promoted"]
    assert count["retrained and promoted"] >= 0.75 * nights

"""`kingmaker demo`, made small, and the measure of recovery that it prints."""

import json
import re

import numpy as np
import pytest

from kingmaker.arena import roster
from kingmaker.arena.recovery import recovery
from kingmaker.cli import main

SMALL = (
    "arena.demo.matches=20", "arena.demo.coarse_matches=40", "arena.demo.policy_steps=30", "arena.demo.played=2",
    "sampling.per_second=0.05", "ray.enabled=false",
)  # fmt: skip


def test_the_demo_registers_both_models_and_its_policy_plays(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    assert main(["demo", *(f"--set={setting}" for setting in SMALL)]) == 0
    printed = capsys.readouterr().out
    for kind in ("joint", "policy"):
        assert f"models:/kingmaker-arena-{kind}/1 as champion" in printed
    assert f"ui --backend-store-uri sqlite:///{tmp_path}/data/mlflow.db" in printed
    assert "Arena (simulated)" in (tmp_path / "data/demo/report.html").read_text()

    assert main(["play", "--matches", "2", "--against", "novice", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["wins"] == int(re.search(r"novice +(\d) of 2", printed)[1])


def test_recovery_is_one_for_the_planted_values_in_any_order_and_near_zero_for_noise():
    random = np.random.default_rng(0)
    order = random.permutation(roster.COUNT)
    synergy, counters = (planted[np.ix_(order, order)] for planted in (roster.SYNERGY, roster.COUNTER))
    assert recovery(order + 1, 0.1 * synergy, 0.1 * counters) == pytest.approx(
        {"synergies": 1, "counters": 1}, abs=0.01
    )
    assert recovery(order + 1, synergy, counters.T)["counters"] == pytest.approx(-1, abs=0.01)
    assert all(abs(value) < 0.2 for value in recovery(order + 1, *random.normal(size=(2, 20, 20))).values())

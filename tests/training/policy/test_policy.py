"""The policy from a lake to play, on constructed matches whose players follow a rule that it can learn."""

import dataclasses
import json
import math
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import torch

from kingmaker.cli import main
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK, MOVE
from kingmaker.pipelines.tables.samples.config import Mix, SamplingConfig
from kingmaker.pipelines.tables.samples.layout import Observations
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.model import Spec
from kingmaker.training.engine.task import Request, make_plan
from kingmaker.training.policy import baselines, features, metrics, serving, task
from kingmaker.training.policy.agent import Agent
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.policy.cross_validation import cross_validate, folds
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.fit import default_schedule, make_plan as policy_plan
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.rebalancing import unbiased
from kingmaker.training.registry.storage import read_model, save_model
from tests.plays import hero, match_of, sampled, skirmish, write_dump
from tests.runners import InProcess

ACTS = ("action", "target", "target_kind", "aim_x", "aim_y")


@pytest.fixture(scope="module")
def request_(tmp_path_factory):
    raw, lake = tmp_path_factory.mktemp("raw"), tmp_path_factory.mktemp("lake") / "lake"
    for seed in range(12):
        write_dump(raw, f"skirmish-{seed}", skirmish(seed, 200, 200))
    sampling = SamplingConfig(per_second=1.5, normalise_attacks=False)
    etl([str(raw)], str(lake), lake=LakeConfig(), sampling=sampling, runner=InProcess())
    train = TrainConfig(steps=250, batch_size=96, validations=1)
    return Request(kind="policy", data=str(lake), settings=PolicyConfig(), train=train)


@pytest.fixture(scope="module")
def policy(request_):
    plan = make_plan(request_)
    fit(plan)
    task.calibrate(plan, request_)
    return plan.model


def live(match, tick):
    return {name: values[20 * tick : 20 * tick + 20] for name, values in match.ticks.items() if name not in ACTS}


def test_it_learns_the_rule_and_the_evaluation_has_every_figure(policy, request_):
    evaluation = task.evaluate(policy, request_, request_.match_ids("test"))
    figures = json.loads(json.dumps(evaluation.figures))
    heads = figures["heads"]
    assert heads["action"]["accuracy"] > 0.78 and heads["target_slot"]["accuracy"] > 0.9
    assert heads["aim_direction"]["angle_error"] < 20 and heads["aim_position"]["distance_error"] < 2000
    assert heads["global_intent"]["top5"] >= heads["global_intent"]["accuracy"]
    for name in ("frequencies", "persistence"):
        assert figures["baselines"][name]["heads"].keys() == heads.keys()
        assert all(figures["gains"][name][head]["gain"] > 0.2 for head in ("action", "aim_direction", "aim_position"))
    for slices in (figures["scenes"], figures["heroes"]):
        assert sum(each["heads"]["action"]["rows"] for each in slices.values()) == heads["action"]["rows"]
    assert "by scene" in evaluation.text and "133 ms" in evaluation.card
    assert len(evaluation.plots["gains"]().axes[0].patches) == 2 * len(heads)
    assert policy.trained_on == set(request_.match_ids("train"))


def idler(t):
    """Does nothing that could be seen; one tick in ten, at random, it casts."""
    return {"action": "skill1" if np.random.default_rng(t).random() < 0.1 else "move"}


def test_reported_probabilities_have_the_natural_mix_though_training_had_another(tmp_path):
    config = SamplingConfig(per_second=1, mix=Mix(actions={"navigation": {"move": 1}}))
    rows = stored(sampled(match_of(hero(1, range(0, 3_000_000, 100), idler)), config=config), tmp_path)
    torch.manual_seed(0)
    plan = policy_plan(Spec(game="hok"), PolicyConfig(), 133, rows, Samples(rows.schema, []))
    plan.schedule = dataclasses.replace(plan.schedule, steps=60, batch_size=128)
    model, batch = fit(plan), next(rows.stream().in_order(1000))
    cast = ACTIONS.index("skill1")
    assert (batch["action"] == cast).float().mean().item() == pytest.approx(0.5, abs=0.06)
    assert model.reported(batch)["action"].exp()[:, cast].mean().item() == pytest.approx(0.1, abs=0.03)


def test_the_loss_is_least_at_the_natural_probabilities_and_its_weights_restore_the_natural_mix():
    # Of 1,000 ticks that look alike, 100 are attacks in combat, all kept, and 900 are moves, of which 100 are kept.
    combat, navigation = SCENES.index("combat"), SCENES.index("navigation")
    batch = {"scene": [combat, navigation], "action": [ATTACK, MOVE], "weight": [1.0, 9.0]}
    rates, truth = torch.ones(len(SCENES), len(ACTIONS)), torch.full((len(SCENES), len(ACTIONS)), -30.0)
    rates[navigation, MOVE], truth[navigation, MOVE], truth[combat, ATTACK] = 1 / 9, math.log(0.9), math.log(0.1)
    truth.requires_grad_()
    entropy, weights = unbiased(truth.expand(2, -1, -1), rates, {name: torch.tensor(v) for name, v in batch.items()})
    assert torch.autograd.grad(entropy @ weights.action, truth)[0].abs().max() < 1e-6
    assert (weights.intent / weights.intent.sum()).tolist() == pytest.approx([0.1, 0.9])
    # Given the action, nothing is left to correct, so the common scene counts for less than it would.
    assert (weights.argument[1] / weights.argument[0]).item() == pytest.approx(3)


def test_bfloat16_changes_a_trained_policys_answers_little(policy, request_):
    batch = next(make_plan(request_).validation.in_order(512))
    exact = policy.reported(batch)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = policy.reported(batch)
    for head, logits in exact.items():
        assert (logits.exp() * (logits - rounded[head])).sum(1)[batch[head] >= 0].mean() < 1e-3, head


def test_the_contest_scores_bounded_rows_by_match_and_head(policy, request_, monkeypatch):
    monkeypatch.setattr(task, "CONTEST_ROWS", 100)
    ids = request_.match_ids("test")
    losses = task.match_losses(policy, request_, ids, baseline=True)
    actions = losses[losses["part"] == "action"]
    assert set(losses["match_id"]) == set(ids) and not set(losses["part"]) & set(features.INTENTS)
    weight = task.samples_of(request_, ids, None).table(["weight"])["weight"][0].as_py()
    assert (
        actions["weight"].sum() == pytest.approx(100 * weight) and actions["loss"].sum() < actions["persistence"].sum()
    )


def test_the_papers_preset_has_its_own_schedule_also_when_fine_tuned(request_):
    paper = dataclasses.replace(request_, settings=PolicyConfig(preset="paper"), train=TrainConfig())
    plan = make_plan(paper)
    tuned = make_plan(dataclasses.replace(paper, settings=PolicyConfig(), start=plan.model))
    assert plan.schedule == tuned.schedule and plan.schedule.learning_rate == 1e-4 and not plan.schedule.weight_decay
    assert plan.schedule.on(16).batch_size == 4096 and tuned.model.spec.l2 == 1 / plan.train.rows
    assert make_plan(dataclasses.replace(paper, train=TrainConfig(batch_size=64))).schedule.on(16).batch_size == 64


def test_the_default_schedule_grows_with_the_data():
    small, large = default_schedule(500_000, 10), default_schedule(10**8, 10)
    assert (small.batch_size, small.total_steps(500_000), small.busy_workers(True, 8)) == (256, 8000, 1)
    assert large.total_steps(10**8) * large.batch_size >= 3 * 10**8 and large.busy_workers(True, 8) == 8


def stored(table, folder):
    pq.write_table(table, folder / "samples.parquet")
    return Samples.of(ds.dataset(folder), ["m"], None)


def test_baselines_score_what_their_definitions_give(policy, tmp_path):
    # Moves for 8 s and idles for 2 s, over and over: 1 in 40 moves and 1 in 10 idle ticks is followed by a change.
    table = sampled(
        match_of(hero(1, range(0, 400_000, 200), lambda t: {"action": "move" if t % 10_000 < 8000 else "none"}))
    )
    seen = baselines.SampleArrays.of(table)
    fitted = {
        each.__name__: each(seen, seen) for each in (baselines.frequencies, baselines.persistence, baselines.lightgbm)
    }
    totals = metrics.sums(policy, fitted, stored(table, tmp_path))
    found = {name: metrics.figures(totals[totals["by"] == name])["heads"]["action"] for name in fitted}

    def entropy(chance):
        return -chance * math.log(chance) - (1 - chance) * math.log(1 - chance)

    assert found["frequencies"] == pytest.approx({"log_loss": entropy(0.2), "accuracy": 0.8, "rows": 2000}, abs=0.005)
    assert found["persistence"]["log_loss"] == pytest.approx(0.8 * entropy(1 / 40) + 0.2 * entropy(1 / 10), abs=0.005)
    assert found["lightgbm"]["log_loss"] < found["persistence"]["log_loss"] / 2


def test_cross_validation_tests_each_match_once_and_never_trains_on_it(request_):
    matches = list(request_.lake.matches("hok", request_.match_ids("all")[:5]))
    tested = []
    for fold in folds(matches, 3, SamplingConfig(), None):
        train, validation, test = (set(rows.table(["match_id"])["match_id"].to_pylist()) for rows in fold)
        assert train and validation and len(train) + len(validation) + len(test) == len(train | validation | test) == 5
        tested += test
    assert sorted(tested) == sorted(match.match_id for match in matches)
    brief = dataclasses.replace(request_, train=TrainConfig(steps=2, validations=1))
    assert cross_validate(brief, 2).figures["matches"] == 12
    with pytest.raises(KingmakerError, match="9 folds need at least 9 matches"):
        next(folds(matches, 9, SamplingConfig(), None))


def test_a_policy_for_one_hero_takes_its_samples_and_fine_tuning_starts_where_the_model_stood(policy, request_):
    plan = make_plan(dataclasses.replace(request_, hero=103, start=policy))
    batch = next(plan.train.in_order(64))
    assert plan.model.spec.hero == 103 and (batch["line_up"][:, 0] == 103).all()
    torch.testing.assert_close(plan.model.eval().reported(batch), policy.reported(batch))
    with pytest.raises(KingmakerError, match="no hok training samples of hero 7"):
        make_plan(dataclasses.replace(request_, hero=7))


def test_fine_tuning_keeps_each_known_heros_embedding_and_adds_new_heroes_as_unknown(policy, request_):
    start = Policy(dataclasses.replace(policy.spec, heroes=(105, 500)))
    model = make_plan(dataclasses.replace(request_, start=start)).model
    assert model.spec.heroes == (*range(101, 111), 500)
    old, new = (each.network.own_embedding.weight for each in (start, model))
    assert torch.equal(new[[1, 5, 11]], old)


def test_the_agent_acts_legally_in_game_coordinates_for_both_sides(policy):
    matches = [match_of(skirmish(seed, 200, 60)) for seed in (20, 21)]
    agent = Agent(policy, LineUps.of(*matches), np.tile([True] * 9 + [False], (2, 1)), brief=True)
    agreed, misses = [], []
    for tick in range(60):
        states = [live(match, tick) for match in matches]
        ticks = {name: np.concatenate([state[name] for state in states]) for name in states[0]}
        done = agent.act(ticks | {"match": np.repeat([0, 1], 20)})
        rows, targets = (done.match * 20 + units - 1 for units in (done.unit, done.target))
        assert rows.tolist() == np.flatnonzero((ticks["hp"] > 0) & (ticks["unit"] < 10)).tolist()
        casts, aimed = done.action == ACTIONS.index("skill1"), done.action != ACTIONS.index("move")
        assert (ticks["cooldown1"][rows[casts]] == 0).all() and ((done.target >= 0) == aimed).all()
        assert (ticks["hp"][targets] > 0)[aimed].all() and (ticks["seen"][targets] == 3)[aimed].all()
        assert (ticks["team"][targets] != ticks["team"][rows])[aimed].all()
        agreed += (done.action == np.concatenate([m.ticks["action"][20 * tick :][:20] for m in matches])[rows]).tolist()
        place = ticks["x"] + 1j * ticks["y"]
        turn = np.angle((place[targets] - place[rows]) / (done.dx + 1j * done.dy), deg=True)
        misses += np.c_[ticks["team"][rows], abs(turn), abs(done.x + 1j * done.y - place[targets])][casts].tolist()
    by_side = pd.DataFrame(misses, columns=["team", "angle", "distance"]).groupby("team").median()
    assert np.mean(agreed) > 0.78 and len(by_side) == 2
    assert (by_side["angle"] < 15).all() and (by_side["distance"] < 1500).all()


@pytest.mark.parametrize("tick_ms", [50, 200])
def test_the_agent_sees_exactly_the_samples_inputs_with_their_delay(policy, tick_ms):
    table = skirmish(22, tick_ms, 40)
    match = match_of(table.set_column(table.column_names.index("hp"), "hp", pa.repeat(500, len(table))))
    shown = []
    hook = policy.network.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    agent = Agent(policy, LineUps.of(match), np.ones((1, 10), bool), brief=True)
    for tick in range(40):
        agent.act({name: values[20 * tick : 20 * tick + 20] for name, values in match.ticks.items()})
    hook.remove()
    expected = features.collate(features.decode(sampled(match)))
    for name in Observations._fields:
        assert torch.equal(torch.cat([each[name] for each in shown])[:, : expected[name].shape[1]], expected[name])


def test_the_compiled_policy_decides_as_pytorch_does(policy):
    match = match_of(skirmish(23, 200, 60))
    agents = [Agent(policy, LineUps.of(match), np.ones((1, 10), bool), brief=b, temperature=0.5) for b in (False, True)]
    for tick in range(60):
        compiled, eager = (agent.act(live(match, tick)) for agent in agents)
        for name, ours, theirs in zip(eager._fields, compiled, eager, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=0.1 if name in ("x", "y") else 1e-3)


def test_the_agent_samples_by_its_seed_and_refuses_ticks_out_of_order(policy):
    match = match_of(skirmish(20, 200, 20))

    def headings(seed):
        agent = Agent(policy, LineUps.of(match), np.ones((1, 10), bool), temperature=1, seed=seed, brief=True)
        return np.concatenate([agent.act(live(match, tick)).dx for tick in range(3)]).tolist()

    assert headings(0) == headings(0) != headings(1)
    idle = Agent(policy, LineUps.of(match), np.zeros((1, 10), bool))
    assert len(idle.act(live(match, 1)).unit) == 0
    for ticks in (live(match, 1), match.ticks, live(match, 99)):
        with pytest.raises(KingmakerError, match="one tick"):
            idle.act(ticks)


def test_serving_answers_rows_of_samples_and_names_a_bad_column(policy, request_):
    example = serving.example(policy, request_)
    answer = serving.predict(policy, example, None)
    assert list(answer) == serving.signature(policy).outputs.input_names() and len(answer) == 2
    chances = answer["action_probabilities"][0]
    assert sum(chances) == pytest.approx(1) and answer["action"][0] == ACTIONS[np.argmax(chances)]
    for bad in (example.drop(columns="units"), example.assign(units=b"abc"), example.assign(units=5)):
        with pytest.raises(KingmakerError, match="units"):
            serving.predict(policy, bad, None)


def test_the_export_runs_without_this_package_on_any_batch_size(policy, request_, tmp_path):
    save_model(policy, tmp_path / "model")
    assert main(["export", "--model", str(tmp_path / "model"), "--out", str(tmp_path / "policy.pt2")]) == 0
    batch = next(make_plan(request_).validation.in_order(5))
    inputs = [batch[name] for name in Observations._fields]
    torch.save((inputs, policy(*inputs)), tmp_path / "case.pt")
    script = """
import sys, torch
sys.modules.update(dict.fromkeys(["kingmaker"]))
inputs, expected = torch.load("case.pt")
policy = torch.export.load("policy.pt2").module()
policy(*inputs[:4], inputs[4][:, :25])
for rows in (1, 5):
    torch.testing.assert_close(policy(*(each[:rows] for each in inputs)), {k: v[:rows] for k, v in expected.items()})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_catching_up_leaves_the_agent_as_if_it_had_watched_every_tick(policy):
    match = match_of(skirmish(20, 200, 40))
    watcher, latecomer = (Agent(policy, LineUps.of(match), np.ones((1, 10), bool), brief=True) for _ in range(2))
    for tick in range(39):
        watcher.act({name: values[20 * tick : 20 * tick + 20] for name, values in match.ticks.items()})
    latecomer.catch_up({name: values[:-20] for name, values in match.ticks.items()})
    np.testing.assert_equal(latecomer.act(live(match, 39)), watcher.act(live(match, 39)))


def test_a_selection_without_training_or_validation_matches_is_still_scored(policy, request_):
    nothing, test = (task.samples_of(request_, ids, None) for ids in ([], request_.match_ids("test")))
    empty = baselines.SampleArrays.of(nothing.table(features.COLUMNS))
    fitted = {each.__name__: each(empty, empty) for each in (baselines.persistence, baselines.lightgbm)}
    totals = metrics.sums(policy, fitted, test)
    for name in fitted:
        assert metrics.figures(totals[totals["by"] == name])["heads"]["action"]["log_loss"] == pytest.approx(
            math.log(10)
        )
    assert task.match_losses(policy, request_, [], baseline=True).empty


def test_a_policy_of_an_earlier_release_is_scored_played_and_saved_again_but_not_fine_tuned(request_, tmp_path):
    with tarfile.open(sorted(Path(__file__).parents[2].glob("released/*.tar.xz"))[1]) as archive:
        archive.extractall(tmp_path, filter="data")
    save_model(read_model(tmp_path / "policy"), tmp_path / "again")
    old = read_model(tmp_path / "again")
    assert old.frozen_format == 2 and task.match_losses(old, request_, request_.match_ids("test"))["loss"].sum() > 0
    match = match_of(skirmish(20, 200, 20))
    assert len(Agent(old, LineUps.of(match), np.ones((1, 10), bool), brief=True).act(live(match, 0)).action)
    with pytest.raises(KingmakerError, match="not fine-tuned"):
        make_plan(dataclasses.replace(request_, start=old))

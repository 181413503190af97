"""A policy at play in the arena. An untrained one that samples its actions tries everything."""

import json

import numpy as np
import pyarrow as pa
import pytest
import torch

from kingmaker.arena import recording
from kingmaker.arena.batch import Batch
from kingmaker.arena.dump import write_dump
from kingmaker.arena.kaiwu_log import lines
from kingmaker.arena.simulate import record
from kingmaker.cli import main
from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.ingest.sources.kaiwu import state_ticks
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.class_counts import count_classes
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.pipelines.tables.samples.packing import unpack
from kingmaker.pipelines.tables.samples.rates import fit_rates
from kingmaker.pipelines.tables.samples.sampling import samples
from kingmaker.training.policy.agent import Agent
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.spec import PolicySpec
from kingmaker.training.registry.storage import save_model

BLUE_SEATS = np.arange(10)[None] < 5


def untrained(game="arena"):
    torch.manual_seed(0)
    actions = tuple(action for action in ACTIONS if action != "skill4")
    return Policy(
        PolicySpec(
            game=game,
            heroes=tuple(range(1, 21)),
            actions=actions,
            targeted_actions=actions[2:6],
            target_required=actions[2:6],
        )
    )


@pytest.fixture(scope="module", params=[500, 100])
def brawl(request, tmp_path_factory):
    """Blue starts in red's path. Gives the saved match, and at each tick the decisions and the network's input."""
    batch = Batch([5], [(None, "expert")], request.param, keep=True)
    for name in ("x", "y", "next_x", "next_y"):
        batch.worlds["units"][name][0, :5] = 30_000
    policy, inputs, played = untrained(), [], {}
    policy.network.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    agent = Agent(policy, batch.line_ups, BLUE_SEATS, temperature=1.0, brief=True)
    for t_ms in range(0, 60_000, request.param):
        decisions = agent.act(batch.observe())
        batch.step([decisions])
        if len(decisions.unit):
            played[t_ms] = decisions, inputs[-1]
    folder = tmp_path_factory.mktemp("brawl")
    write_dump(batch.states(0), "brawl", str(folder))
    return read_matches([str(folder)])[0][0], played


def test_live_observations_equal_the_training_samples(brawl):
    match, played = brawl
    config = SamplingConfig(budget=False)
    counted = count_classes(match, config)
    rates = fit_rates(counted.append_column("split", pa.array(["test"] * len(counted))), config)
    table = samples(match, "test", rates, config)
    stored = unpack({name: table[name].combine_chunks() for name in table.column_names})
    rows = {key: row for row, key in enumerate(zip(table["t_ms"].to_pylist(), table["unit"].to_pylist(), strict=True))}
    compared = 0
    for t_ms, (decisions, live) in played.items():
        chosen = [rows[t_ms, unit] for unit in decisions.unit]
        for name, values in stored._asdict().items():
            width = min(live[name].shape[1], values.shape[1])  # unit lists are padded with zeros
            assert np.array_equal(live[name][:, :width], values[chosen, :width]), (t_ms, name)
            assert not live[name][:, width:].any() and not values[chosen, width:].any()
        compared += len(chosen)
    assert compared > 300
    assert sum(player.deaths for player in match.players) > 0


def test_the_engine_accepts_every_order_that_the_policy_gives(brawl):
    match, played = brawl
    ticks, tried = match.ticks, set()
    for t_ms, (decisions, _) in played.items():
        rows = (ticks["t_ms"] == t_ms) & np.isin(ticks["unit"], decisions.unit)
        assert ticks["action"][rows].tolist() == decisions.action.tolist()
        assert ticks["target"][rows].tolist() == decisions.target.tolist()
        tried |= {ACTIONS[action] for action in decisions.action}
    assert tried == set(ACTIONS) - {"skill4"}


@pytest.mark.parametrize("camp", [0, 1])
def test_one_camps_kaiwu_states_give_the_same_decisions_as_the_arenas_own(camp):
    states = record(3, "mixed", 500)[:150]
    line_ups, seats = LineUps.of(recording.result(states[-1], "a")), BLUE_SEATS ^ bool(camp)
    native, kaiwu = (Agent(untrained(), line_ups, seats, temperature=1.0, brief=True) for _ in range(2))
    for index, line in enumerate(lines(states, "a")):
        document = json.loads(line)
        del document[str(1 - camp)]
        expected = native.act(recording.rows(states[index : index + 1], orders=False)[1])
        got = kaiwu.act(state_ticks(json.dumps(document).encode()))
        assert all(np.array_equal(*pair) for pair in zip(expected, got, strict=True)), index


def test_play_reports_a_policys_results_and_saves_the_matches(tmp_path, capsys):
    save_model(untrained(), tmp_path)
    saved = tmp_path / "比赛 1"
    assert (
        main(
            ["play", "--matches", "2", "--model", str(tmp_path), "--against", "expert", "--json", "--save", str(saved)]
        )
        == 0
    )
    figures = json.loads(capsys.readouterr().out)
    assert figures["win_rate"] == 0
    assert figures["interval"] == pytest.approx([0, 1 - 0.025**0.5])
    assert figures["sides"] == {"blue": {"matches": 1, "wins": 0}, "red": {"matches": 1, "wins": 0}}
    matches = sorted(read_matches([str(saved)])[0], key=lambda match: match.match_id)
    assert [match.winner for match in matches] == [1, 0]
    towers = [sum(event.kind == "tower" and event.team == match.winner for event in match.events) for match in matches]
    gold = [sum(player.gold for player in match.players if player.team == match.winner) for match in matches]
    assert figures["towers"]["against"] == np.mean(towers) > 0
    assert figures["gold"]["against"] == pytest.approx(np.mean(gold), abs=5)


def test_scripted_results_do_not_depend_on_the_batch(capsys):
    printed = []
    for batch in (2, 100):
        assert main(["play", "--matches", "5", "--model", "expert", "--set", f"arena.batch={batch}"]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert "of 5 simulated matches against mixed" in printed[0]


def test_another_games_policy_is_refused(tmp_path, capsys):
    save_model(untrained("lol"), tmp_path)
    assert main(["play", "--matches", "1", "--model", str(tmp_path)]) == 1
    assert "not of arena" in capsys.readouterr().err


def test_a_misspelt_level_is_named(capsys):
    assert main(["play", "--matches", "1", "--model", "expert", "--against", "novise"]) == 1
    assert "novice, mixed, expert" in capsys.readouterr().err


def test_a_round_robin_ranks_by_wins_and_agrees_with_single_contests(capsys):
    assert main(["play", "--matches", "6", "--round-robin", "novice", "expert", "mixed", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    ranking = figures["ranking"]
    assert [each["name"] for each in ranking] == ["expert", "mixed", "novice"]
    assert sum(each["wins"] for each in ranking) + sum(pair["draws"] for pair in figures["pairs"]) == 18
    assert all(each["interval"][0] <= each["win_rate"] <= each["interval"][1] for each in ranking)
    assert main(["play", "--matches", "6", "--model", "expert", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == figures["pairs"][2]
    assert main(["play", "--matches", "1", "--round-robin", "expert", "rush"]) == 0
    assert "against 2" in capsys.readouterr().out
    assert main(["play", "--matches", "1", "--round-robin", "expert", "expert"]) == 1


def test_a_policy_decides_the_same_wherever_hidden_enemies_are():
    states = record(3, "mixed", 500)[300:400]
    moved = states.copy()
    hidden = (states["units"]["team"] == 1) & ~states["units"]["visible"]
    for name, value in {"x": 100, "y": 100, "max_hp": 10**5}.items():
        moved["units"][name][hidden] = value
    moved["players"]["ready_ms"][:, 5:] = 10**7
    moved["players"]["gold"][hidden[:, :10]] = 10**5
    line_ups = LineUps.of(recording.result(states[-1], "a"))
    agents = [Agent(untrained(), line_ups, BLUE_SEATS, brief=True) for _ in range(2)]
    assert hidden[:, :10].any()
    for at in range(len(states)):
        ticks = (recording.rows(each[at : at + 1], orders=False)[1] for each in (states, moved))
        np.testing.assert_equal(*(agent.act(each) for agent, each in zip(agents, ticks, strict=True)))

import json

import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.ingest.sources.kaiwu import state_ticks
from kingmaker.pipelines.ingest.sources.record import encode
from kingmaker.pipelines.match import ticks
from tests import dumps, kaiwu_logs
from tests.reading import by_time, only_match, outcome, parse


def rows_of(match, unit):
    return [row for row in ticks.to_table(match.ticks).to_pylist() if row["unit"] == unit]


@pytest.fixture(scope="module")
def match():
    return only_match(kaiwu_logs.log())


def test_a_1v1_ends_with_its_first_tower(match):
    assert (match.game, match.mode, match.winner, match.duration_ms) == ("hok", "1v1", 0, 39 * 6 * 33)
    assert [(e.t_ms, e.kind, e.team, e.victim) for e in match.events] == [
        (1980, "kill", 0, 11),
        (7722, "tower", 0, None),
    ]
    assert [(player.hero, player.kills, player.gold) for player in match.players] == [(133, 1, 690), (143, 0, 690)]


def test_a_command_is_the_action_from_the_state_before_it(match):
    rows = rows_of(match, 1)
    skills = ["attack", "skill1", "skill2", "skill4", "heal", "summoner"]
    assert [row["action"] for row in rows] == ["move"] * 5 + skills + ["recall"] * 8 + ["move"] + ["none"] * 19 + [None]
    assert [(rows[i]["target"], rows[i]["target_kind"]) for i in (5, 8, 9)] == [
        (50, "minion"),
        (11, "hero"),
        (None, None),
    ]
    aims = [(rows[i]["aim_kind"], round(rows[i]["aim_x"]), round(rows[i]["aim_y"])) for i in (6, 7)]
    assert aims == [("direction", 500, 2000), ("position", 700, 800)]


def test_each_hero_comes_from_its_own_camp_s_view(match):
    row = rows_of(match, 11)[0]
    assert (row["x"], row["y"], row["visible_to_blue"], row["action"]) == (11_000, 22_000, False, "move")
    assert [row[name] for name in ticks.COOLDOWNS] == [100, 200, 300, 400, 600, 500]
    assert (row["gold"], row["attack"], row["buffs"]) == (300, 170, 1)


def test_kinds_of_unit(match):
    kinds = {unit: {row["kind"] for row in rows_of(match, unit)} for unit in (50, 51, 60, 61, 62, 90)}
    assert kinds == {50: {"minion"}, 51: {"monster"}, 60: {"tower"}, 61: set(), 62: {"crystal"}, 90: {"projectile"}}
    assert len(rows_of(match, 50)) == 8  # a dead minion stays listed


def test_the_nested_dialect_gives_the_same_match(match):
    assert encode(only_match(kaiwu_logs.log(kaiwu_logs.nested))) == encode(match)


def test_one_bare_view_says_nothing_of_the_enemy_s_commands_or_cooldowns(match):
    bare = only_match([kaiwu_logs.state(step, 1) for step in range(kaiwu_logs.STEPS)])
    enemy = rows_of(bare, 11)
    assert {(row["action"], row["cooldown1"]) for row in enemy} == {(None, None)}
    assert (rows_of(bare, 1), bare.winner) == (rows_of(match, 1), 0)


EMPTY = {"camp": 0, "player_camp": None, "frame_state": {}}
SHAPES = {
    "under observation": lambda line: {"terminated": line["terminated"], "observation": {k: line[k] for k in "01"}},
    "a list": lambda line: [line["0"], line["1"]],
    "a list under observation": lambda line: {"observation": [line["0"], line["1"]]},
    "sides switched": lambda line: {"0": line["1"], "1": line["0"]},
    "with the agent's features": lambda line: {k: line[k] | {"observation": [0.5, 1]} for k in "01"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_way_of_keeping_the_views_gives_the_same_match(shape, match, tmp_path):
    lines = list(map(SHAPES[shape], kaiwu_logs.log()))
    for number, line in enumerate(lines):
        dumps.save(tmp_path / "frames" / f"frame_{number}.json", line)
    expected = ([encode(match)], [])
    assert outcome(dumps.save(tmp_path / "log.jsonl", lines)) == outcome(tmp_path / "frames") == expected
    assert state_ticks(json.dumps(lines[7]).encode())["cooldown1"][:2].tolist() == [100, 100]


@pytest.mark.parametrize("shape", [lambda line: line, *SHAPES.values()])
def test_the_result_outlasts_an_empty_first_view(shape, tmp_path):
    lines = [line | {"0": EMPTY} for line in kaiwu_logs.log(size=3)]
    lines[-1]["1"]["win"] = 1
    (found,), rejects = read_matches([dumps.save(tmp_path / "log.jsonl", list(map(shape, lines)))])
    assert (found.winner, found.finished, rejects) == (1, True, [])


def test_an_unseen_enemy_keeps_earning_and_only_its_place_is_unknown():
    lines = [line | {"1": EMPTY, "frame_ms": 500} for line in kaiwu_logs.log()]
    for step, line in enumerate(lines):
        if step > 4:
            line["0"]["frame_state"]["hero_states"][1]["location"] = {"x": 100_000, "z": 100_000}
    found = only_match(lines)
    rows = by_time(found)
    assert {(row["gold_lead"], row["gold_age_s"]) for row in rows.values()} == {(0, 0)}
    assert (rows[90]["red_1_x"], rows[90]["red_deaths"], found.players[1].gold) == (11_000, 1, 690)
    assert [(event.t_ms, event.victim) for event in found.events if event.kind == "kill"] == [(30_000, 11)]
    assert [row["visible_to_blue"] for row in rows_of(found, 11)] == [step == 4 for step in range(kaiwu_logs.STEPS)]


@pytest.mark.parametrize("cuts", [(25,), (7, 30), (10, 39)])
def test_rotated_logs_give_the_same_matches_as_whole_ones(cuts, tmp_path):
    """Each step is 6 s, so the opening ends at the twentieth. The two episodes are cut at the same frames."""
    episodes = [[line | {"frame_ms": 1000} for line in kaiwu_logs.log(seed=seed)] for seed in (0, 1)]
    lines, ends = [*episodes[0], *episodes[1]], [*cuts, *(cut + kaiwu_logs.STEPS for cut in cuts)]
    for number, (start, end) in enumerate(zip([0, *ends], [*ends, None], strict=True)):
        dumps.save(tmp_path / "rotated" / f"log.{9 - number}.jsonl", lines[start:end])
    assert outcome(tmp_path / "rotated") == outcome(dumps.save(tmp_path / "whole.jsonl", lines))


def test_the_tails_of_two_episodes_are_never_merged():
    tails = [[line | {"frame_ms": 1000} for line in kaiwu_logs.log(seed=seed)[25:]] for seed in (0, 1)]
    assert len(parse(*tails)[0]) == 2


def test_bare_views_in_turn_are_merged(match):
    both = only_match([kaiwu_logs.state(step, view) for step in range(kaiwu_logs.STEPS) for view in (1, 2)])
    assert ticks.to_table(both.ticks) == ticks.to_table(match.ticks)


@pytest.mark.parametrize("size", [3, 5])
def test_larger_modes_have_longer_frames_and_outlast_a_tower(size):
    larger = only_match(kaiwu_logs.log(size=size)[:-1])
    assert (larger.mode, larger.duration_ms, larger.finished) == (f"{size}v{size}", 38 * 6 * 66, False)


def test_the_winner_can_come_from_the_wrapper():
    lines = kaiwu_logs.log(size=3)
    views = lines[-1]
    views["0"]["win"], views["1"]["win"] = 0, 1
    assert only_match(lines).winner == 1


def test_a_file_per_frame_gives_the_same_matches_as_one_log(tmp_path):
    lines = kaiwu_logs.log() + kaiwu_logs.log(seed=1)
    for number, line in enumerate(lines):
        dumps.save(tmp_path / "frames" / f"step_{number}.json", line)
    matches, rejects = outcome(dumps.save(tmp_path / "log.jsonl", lines))
    assert (len(matches), rejects) == (2, [])
    assert outcome(tmp_path / "frames") == (matches, [])


def test_a_repeated_or_late_line_changes_nothing(match):
    lines = kaiwu_logs.log()
    lines[10:13] = [lines[11], lines[10], lines[12], lines[9]]
    assert encode(only_match(lines)) == encode(match)


def test_episodes_with_one_env_id_are_different_matches():
    assert len({each.match_id for each in parse(kaiwu_logs.log(), kaiwu_logs.log(seed=1))[0]}) == 2


def test_a_live_state_has_no_actions(match):
    live = state_ticks(json.dumps(kaiwu_logs.log()[7]).encode())
    recorded = match.ticks["t_ms"] == 7 * 198
    assert "action" not in live
    assert all(live[name].tolist() == match.ticks[name][recorded].tolist() for name in (*ticks.REQUIRED, "seen"))


def test_the_real_frame(shared_file):
    (real,), _ = read_matches([shared_file("kaiwu-frame.json")])
    kinds = [ticks.KINDS[kind] for kind in real.ticks["kind"]]
    assert [kinds.count(kind) for kind in ticks.KINDS] == [2, 3, 0, 2, 2, 8]
    assert (real.mode, real.duration_ms, [player.gold for player in real.players]) == ("1v1", 5258 * 33, [1362, 2548])

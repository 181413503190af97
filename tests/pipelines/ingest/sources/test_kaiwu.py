import json

import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.ingest.sources.kaiwu import state_ticks
from kingmaker.pipelines.ingest.sources.record import encode
from kingmaker.pipelines.match import ticks
from tests import dumps, kaiwu_logs
from tests.reading import only_match, outcome, parse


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
    assert (enemy[0]["t_ms"], {row["action"] for row in enemy}, enemy[0]["cooldown1"]) == (4 * 198, {None}, None)
    assert (rows_of(bare, 1), bare.winner) == (rows_of(match, 1), 0)


def test_bare_views_in_turn_are_merged(match):
    both = only_match([kaiwu_logs.state(step, view) for step in range(kaiwu_logs.STEPS) for view in (1, 2)])
    assert ticks.to_table(both.ticks) == ticks.to_table(match.ticks)


@pytest.mark.parametrize("size", [3, 5])
def test_larger_modes_have_longer_frames_and_outlast_a_tower(size):
    larger = only_match(kaiwu_logs.log(size=size)[:-1])
    assert (larger.mode, larger.duration_ms, larger.finished) == (f"{size}v{size}", 38 * 6 * 66, False)


def test_the_winner_can_come_from_the_wrapper():
    lines = kaiwu_logs.log(size=3)
    views = lines[-1]["observation"]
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

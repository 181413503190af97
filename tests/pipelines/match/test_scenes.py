from typing import get_args

import numpy as np
import pytest

from kingmaker.pipelines.match.scenes import SCENES, observed_ticks, tracks
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.config import Action, Scene
from tests.plays import hero, hit, match_of, skirmish

TIMES = range(0, 10_000, 500)


def hero_scenes(match):
    return {track.player.unit: (track.t_ms, track.scene) for track in tracks(match)}


def scenes(rows, unit=1):
    times, codes = hero_scenes(match_of(rows))[unit]
    return {int(t): SCENES[code] if code >= 0 else None for t, code in zip(times, codes, strict=True)}


def during(found, scene):
    return [t for t, each in found.items() if each == scene]


@pytest.mark.parametrize(
    ("kind", "scene"),
    [
        ("tower", "push_turret"),
        ("crystal", "push_turret"),
        ("hero", "combat"),
        ("minion", "lane_farm"),
        ("monster", "jungle_farm"),
    ],
)
def test_a_hit_sets_the_scene_for_two_seconds(kind, scene):
    found = scenes(hero(1, TIMES, lambda t: hit(kind) if t == 1000 else {}))
    assert during(found, scene) == [1000, 1500, 2000, 2500, 3000]
    assert set(found.values()) == {scene, "navigation"}


def test_the_first_scene_that_holds_wins():
    script = {0: hit("tower"), 500: hit("hero", action="skill2"), 1000: hit("minion"), 1500: hit("monster")}
    found = scenes(hero(1, TIMES, lambda t: script.get(t, {"action": "recall" if t <= 4000 else "move"})))
    expected = ["push_turret", "combat", "lane_farm", "jungle_farm", "return", "navigation"]
    assert [found[t] for t in range(2000, 5000, 500)] == expected


def test_being_hit_by_an_enemy_is_combat_but_a_skill_on_an_ally_is_not():
    rows = hero(1, TIMES, lambda t: {})
    rows += hero(2, TIMES, lambda t: hit("hero", 1, "skill1") if t == 500 else {})
    rows += hero(6, TIMES, lambda t: hit("hero", 1) if t == 6000 else {}, team="red")
    assert during(scenes(rows), "combat") == [6000, 6500, 7000, 7500, 8000]
    assert during(scenes(rows, unit=2), "combat") == []


def test_an_action_without_a_kind_of_target_is_no_hit():
    assert set(scenes(hero(1, TIMES, lambda t: {"action": "attack"})).values()) == {"navigation"}


def test_the_look_back_reaches_one_tick_when_ticks_are_sparse():
    found = scenes(hero(1, range(0, 12_500, 2500), lambda t: hit("minion") if t == 2500 else {}))
    assert during(found, "lane_farm") == [2500, 5000]


def test_there_is_no_scene_while_dead_or_before_the_first_recorded_action():
    found = scenes(hero(1, TIMES, lambda t: {"action": None} if t < 1000 else {"hp": 0} if t > 8500 else {}))
    assert during(found, None) == [0, 500, 9000, 9500]


def test_cutting_a_match_changes_no_earlier_scene():
    table = skirmish(0)
    whole, cut = hero_scenes(match_of(table)), hero_scenes(match_of(table.slice(0, len(table) // 3)))
    for unit, (times, codes) in cut.items():
        assert np.array_equal(codes, whole[unit][1][: len(times)])


@pytest.mark.parametrize(
    ("tick_ms", "expected"),
    [(50, [0, 0, 0, 0, 1, 2]), (67, [0, 0, 0, 1, 2, 3]), (133, [0, 0, 1, 2, 3, 4]), (198, range(6))],
)
def test_a_player_sees_the_latest_tick_133_ms_back_or_the_present_one_when_ticks_are_sparser(tick_ms, expected):
    assert observed_ticks(np.arange(6) * tick_ms, 133).tolist() == list(expected)


def test_the_settings_name_every_scene_and_action():
    assert (get_args(Scene), get_args(Action)) == (SCENES, ACTIONS)

"""The simulator's rules and its scripted players."""

import numpy as np
import pytest

from kingmaker.arena import recording, roster, terrain
from kingmaker.arena.engine import advance
from kingmaker.arena.lineups import new_worlds
from kingmaker.arena.simulate import record
from kingmaker.arena.slots import HEROES, MINIONS_AT
from kingmaker.arena.world import WORLD
from kingmaker.pipelines.match.scenes import SCENES, tracks
from kingmaker.pipelines.match.ticks import ATTACK, NONE, RECALL, SKILL1, SKILL2, SKILL3, SKILL4

WARRIOR, RED_WARRIOR = 0, 5  # a warrior's skills are a strike, a bolt and a blast


def run(worlds, ticks):
    trace = np.empty(len(worlds), WORLD)
    advance(worlds, ticks, 1, trace)
    return trace


def finished(blue, red, matches):
    worlds = new_worlds(range(matches), [(blue, red)] * matches, 500)
    run(worlds, 10**6)
    return worlds


@pytest.fixture(scope="module")
def states():
    return record(3, "mixed", 500)


def duel(distance, at=(0, 0)):
    """A world in which no one moves unless told, with the two warriors near each other."""
    worlds = new_worlds([0], [(None, None)], 500)
    for slot, x in ((WARRIOR, at[0] - distance), (RED_WARRIOR, at[0])):
        for axis, value in (("x", x), ("y", at[1])):
            worlds["units"][axis][0, slot] = worlds["units"][f"next_{axis}"][0, slot] = value
    run(worlds, 0)
    return worlds


def order(worlds, hero, action, target=-1, aim=(0, 0)):
    player = worlds[0]["players"][hero]
    player["action"], player["target"], (player["aim_x"], player["aim_y"]) = action, target, aim


def health(worlds, slot):
    return worlds["units"]["hp"][0, slot] / worlds["units"]["max_hp"][0, slot]


def test_a_seed_gives_the_same_match_alone_or_in_a_batch(states):
    assert finished("mixed", "mixed", 5)[3] == states[-1]
    assert record(4, "mixed", 500)[-1] != states[-1]


@pytest.mark.parametrize(("better", "worse"), [("expert", "mixed"), ("mixed", "novice")])
def test_the_better_level_wins_on_either_side(better, worse):
    assert np.mean(finished(better, worse, 25)["winner"] == 0) >= 0.7
    assert np.mean(finished(worse, better, 25)["winner"] == 1) >= 0.7


def test_matches_are_fair_last_ten_to_twenty_minutes_and_have_comebacks():
    worlds = new_worlds(range(200), [("mixed", "mixed")] * 200, 500)
    run(worlds, 2 * 360)
    blue_led = np.diff(worlds["players"]["gold"].reshape(-1, 2, 5).sum(2))[:, 0] < 0
    run(worlds, 10**6)
    assert 0.42 < np.mean(worlds["winner"] == 0) < 0.58
    assert np.mean((worlds["t_ms"] >= 600_000) & (worlds["t_ms"] <= 1_200_000)) > 0.75
    assert 0.15 < np.mean(blue_led != (worlds["winner"] == 0)) < 0.45


def test_every_scene_and_every_kind_of_event_occurs(states):
    match = recording.result(states[-1], "a")
    match.ticks = recording.rows(states, orders=True)[1]
    assert set(np.concatenate([track.scene for track in tracks(match)])) >= set(range(len(SCENES)))
    assert {event.kind for event in recording.events(states)} == {"kill", "tower", "objective"}


def test_events_add_up_to_the_box_scores(states):
    events = [event for event in recording.events(states) if event.kind == "kill"]
    for player in recording.result(states[-1], "a").players:
        assert player.kills == sum(event.killer == player.unit and event.team == player.team for event in events)
        assert player.deaths == sum(event.victim == player.unit for event in events)


def test_no_hero_stands_in_a_wall(states):
    heroes = states["units"][:, :HEROES]
    for x, y, radius in terrain.WALLS:
        assert np.hypot(heroes["x"] - x, heroes["y"] - y).min() > radius - 2


def test_scripted_players_ignore_what_their_team_cannot_see(states):
    before = states[100:-1:7].copy()
    after = before.copy()
    units = after["units"]
    hidden = (units["team"] == 1) & ~units["visible"]
    assert hidden[:, :HEROES].any() and hidden[:, MINIONS_AT:].any()
    for axis in "xy":
        units[axis] = np.where(hidden, units[axis][:, :1] + 500, units[axis])
    expected, got = (run(each, 1)["players"][:, :5][["action", "target", "aim_x", "aim_y"]] for each in (before, after))
    assert (expected == got).all()


def test_distance_and_bushes_hide_a_hero():
    bush = terrain.BUSHES[0, :2]
    seen = [
        duel(*case)["units"]["visible"][0, RED_WARRIOR]
        for case in [(6000, (-25_000, 25_000)), (14_000, (-25_000, 25_000)), (6000, bush), (3000, bush)]
    ]
    assert seen == [True, False, False, True]


@pytest.mark.parametrize(("action", "target"), [(ATTACK, -1), (ATTACK, 1), (ATTACK, 6), (SKILL1, -1), (SKILL4, 5)])
def test_an_illegal_order_becomes_none(action, target):
    worlds = duel(3000)
    order(worlds, WARRIOR, action, target)
    assert run(worlds, 1)["players"]["action"][0, WARRIOR] == NONE


@pytest.mark.parametrize(
    ("action", "aim", "hits"),
    [(SKILL2, (0, 0), True), (SKILL2, (-6000, 6000), False), (SKILL3, (1000, 0), True), (SKILL3, (-4000, 0), False)],
)
def test_an_aimed_skill_hits_only_where_it_is_aimed_and_then_cools_down(action, aim, hits):
    worlds = duel(6000)
    order(worlds, WARRIOR, action, aim=aim)
    run(worlds, 3)
    assert (health(worlds, RED_WARRIOR) < 1) == hits
    order(worlds, WARRIOR, action, aim=aim)
    assert run(worlds, 1)["players"]["action"][0, WARRIOR] == NONE


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_recall_takes_six_undisturbed_seconds(interrupted):
    worlds = duel(3000)
    for tick in range(12):
        order(worlds, WARRIOR, RECALL)
        order(worlds, RED_WARRIOR, ATTACK if interrupted and tick == 5 else NONE, WARRIOR)
        run(worlds, 1)
    assert worlds["units"]["x"][0, WARRIOR] == (-3000 if interrupted else round(terrain.FOUNTAIN))


def test_a_hero_hits_harder_against_one_it_counters():
    def damage(victim):
        worlds = duel(3000)
        worlds["players"]["hero"][0, [WARRIOR, RED_WARRIOR]] = 1, victim + 1
        order(worlds, WARRIOR, ATTACK, RED_WARRIOR)
        run(worlds, 1)
        return worlds["players"]["damage"][0, WARRIOR]

    worst, *_, best = np.argsort(roster.COUNTER[0, :4])
    assert damage(best) > 1.3 * damage(worst)


def test_planted_effects_make_no_hero_better_on_average():
    for planted in (roster.SYNERGY, roster.COUNTER):
        assert planted.reshape(20, 5, 4).sum(2) == pytest.approx(0, abs=1e-9)
    assert pytest.approx(-roster.COUNTER.T) == roster.COUNTER


def test_five_heroes_down_the_middle_from_the_start_do_not_overrun_experts():
    worlds = finished("expert", "rush", 60)
    assert np.mean(worlds["winner"] == 0) > 0.35 and np.median(worlds["t_ms"]) > 600_000

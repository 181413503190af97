"""On Honor of Kings' map a global cell is 113,000 / 24 = 4,708.3 wide and a local one 30,000 / 12 = 2,500."""

import math

import msgspec
import pytest

from kingmaker.pipelines.tables.samples.packing import INPUTS, unpack
from tests.plays import by_time, hero, hit, match_of, sampled

TIMES = range(0, 20_000, 100)


def walk(degrees, **more):
    step = 3 * complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    return lambda t: {"action": "move", "x": 7000 + step.real * t / 2, "y": 7000 + step.imag * t / 2} | more


@pytest.mark.parametrize(("degrees", "expected"), [(0, 0), (7, 0), (-7, 0), (8, 1), (90, 6), (180, 12), (-15, 23)])
def test_directions_are_24_bins_counter_clockwise_from_x(degrees, expected):
    assert by_time(match_of(hero(1, TIMES, walk(degrees))), "move_direction")[0] == expected


@pytest.mark.parametrize(("game", "expected"), [("hok", 14), ("dota2", 14), ("lol", 16)])
def test_red_is_mirrored_onto_blue(game, expected):
    # 30° turns to 210° through the centre, and to 270° - 30° = 240° in League's river.
    assert by_time(match_of(hero(1, TIMES, walk(30), team="red"), game), "move_direction")[0] == expected


def test_a_move_looks_333_ms_ahead_in_combat_and_a_second_elsewhere():
    def script(t):  # east until 5.5 s, then north
        return {"action": "move", "x": min(t, 5500), "y": max(t - 5500, 0)}

    calm = match_of(hero(1, TIMES, script))
    fight = match_of(hero(1, TIMES, lambda t: script(t) | (hit("hero") if t == 4500 else {})))
    assert by_time(calm, "move_direction")[5000] == 3
    assert by_time(fight, "move_direction")[5000] == 0


@pytest.mark.parametrize("change", [{"hp": 0}, {"x": -50_000, "y": -50_000}])
def test_a_move_has_no_direction_across_a_death_a_teleport_or_the_end(change):
    found = by_time(
        match_of(hero(1, TIMES, lambda t: walk(0)(t) | (change if 5000 <= t < 8000 else {}))), "move_direction"
    )
    assert [found[t] for t in (3900, 4000, 4900, 18_900, 19_000)] == [0, None, None, 0, None]


def test_only_a_move_that_goes_somewhere_has_a_direction():
    assert set(by_time(match_of(hero(1, TIMES, lambda t: {"action": "move"})), "move_direction").values()) == {None}
    assert set(by_time(match_of(hero(1, TIMES, walk(0, action="none"))), "move_direction").values()) == {None}


def hunter(hits, **changes):
    """Walks east at 2,000 a second from (-20,000, 10,000)."""
    return lambda t: (
        {"action": "move", "x": 2 * t - 20_000, "y": 10_000}
        | (hit("minion") if t in hits else {})
        | changes.get(f"at_{t}", {})
    )


def test_the_global_intent_is_where_the_next_sustained_attack_starts():
    # 2 s is a passing hit, 6 s to 7 s is too short, and 11 s to 13.5 s counts: at x = 2,000, column 12, and row 14.
    found = by_time(match_of(hero(1, TIMES, hunter({2000, 6000, 7000, 11_000, 13_500}))), "global_intent")
    assert {found[t] for t in range(0, 11_000, 100)} == {14 * 24 + 12}
    assert {found[t] for t in range(11_000, 20_000, 100)} == {None}


def test_reds_global_intent_is_in_its_own_view():
    found = by_time(match_of(hero(1, TIMES, hunter({11_000, 13_500}), team="red")), "global_intent")
    assert found[0] == 9 * 24 + 11


def test_a_death_leaves_the_ticks_before_it_without_intents_and_gives_no_sample():
    match = match_of(hero(1, TIMES, hunter({11_000, 13_000}, at_5000={"hp": 0})))
    for intent in ("global_intent", "local_intent"):
        found = by_time(match, intent)
        assert found[4900] is None and 5000 not in found and found[5100] is not None


def test_the_local_intent_is_halfway_to_the_next_hit_and_clamped_to_the_view():
    found = by_time(match_of(hero(1, TIMES, hunter({19_000}))), "local_intent")
    # From 11 s, halfway is 4 s and 8,000 east: column 6 + 3. From 0 it is 19,000 east, past the view's edge.
    assert [found[t] for t in (0, 11_000, 18_900, 19_000)] == [6 * 12 + 11, 6 * 12 + 9, 6 * 12 + 6, None]


def test_sparse_ticks_are_interpolated_and_neighbouring_hits_are_one_attack():
    match = match_of(hero(1, range(0, 20_000, 4000), hunter({12_000, 16_000})))
    assert by_time(match, "local_intent")[8000] == 6 * 12 + 7
    assert by_time(match, "global_intent")[8000] == 14 * 24 + 12
    assert by_time(match, "move_direction")[8000] == 0


def test_a_target_is_its_kind_and_its_place_among_the_nearest_of_that_kind():
    script = {1000: hit("hero", 7), 1100: hit("minion", 21), 1200: hit("crystal", 30), 1300: hit("monster")}
    rows = hero(1, TIMES, lambda t: script.get(t, {}))
    for unit, kind, x in (
        (6, "hero", 900),
        (7, "hero", 500),
        (20, "minion", 100),
        (21, "minion", 200),
        (30, "crystal", 9),
    ):
        rows += hero(unit, TIMES, lambda t, kind=kind, x=x: {"kind": kind, "x": x, "action": None}, team="red")
    kinds, slots = (by_time(match_of(rows), column) for column in ("target_kind", "target_slot"))
    expected = [(None, None), ("hero", 5), ("minion", 11), ("tower", 17), ("monster", None)]
    assert [(kinds[t], slots[t]) for t in range(900, 1400, 100)] == expected


def test_a_skill_has_the_argument_of_its_type():
    aims = {1000: "direction", 1100: "position", 1200: None}
    cast = {"action": "skill1", "aim_x": 100, "aim_y": 3000}
    match = match_of(hero(1, TIMES, lambda t: cast | {"aim_kind": aims[t]} if t in aims else {}))
    directions, positions = (by_time(match, column) for column in ("aim_direction", "aim_position"))
    assert [(directions[t], positions[t]) for t in (900, *aims)] == [(None, None), (6, None), (None, 348), (6, 348)]


def test_on_the_3v3_map_red_is_mirrored_across_x_alone():
    rows = hero(1, range(0, 3000, 100), lambda t: {"action": "move", "x": 20_000 - t, "y": 4000}, "red")
    table = sampled(msgspec.structs.replace(match_of(rows), mode="3v3"))
    assert set(table["move_direction"].drop_null().to_pylist()) == {0}
    x, y = unpack({name: table[name].combine_chunks() for name in INPUTS.names}).units[0, 0, 1:3]
    assert x < 0 < y

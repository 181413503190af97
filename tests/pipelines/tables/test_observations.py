import io
import math

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Event
from kingmaker.pipelines.match.ticks import HERO, MEASURES
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.observer import LineUps, Observer
from kingmaker.pipelines.tables.samples.packing import INPUTS, pack, unpack
from tests.plays import hero, hit, match_of, sampled, skirmish


def inputs(match, keep):
    return sampled(match).filter(keep).select(["t_ms", "unit", *INPUTS.names])


def observations(table):
    return unpack({name: table[name].combine_chunks() for name in INPUTS.names})


def scrambled(match, rows, names):
    """The match with other values in some rows. The living stay alive, since a death is announced to all."""
    random, ticks = np.random.default_rng(1), {name: values.copy() for name, values in match.ticks.items()}
    for name in set(names) & set(ticks):
        if name in MEASURES:
            ticks[name][rows] *= random.uniform(0.3, 0.9, rows.sum()).astype(np.float32)
        else:
            ticks[name][rows] = random.permutation(match.ticks[name][match.ticks["kind"] == HERO])[: rows.sum()]
    return msgspec.structs.replace(match, ticks=ticks)


ACTS = ("action", "target", "target_kind", "aim_x", "aim_y")


def test_the_input_holds_nothing_of_a_hidden_enemy():
    match, blue = match_of(skirmish(0)), pc.field("unit") <= 5
    hidden, red = match.ticks["seen"] & 1 == 0, match.ticks["team"] == 1
    assert inputs(scrambled(match, hidden, (*MEASURES, *ACTS)), blue) == inputs(match, blue)
    assert inputs(scrambled(match, red & (match.ticks["kind"] == HERO), ("cooldown1", *ACTS)), blue) == inputs(
        match, blue
    )
    assert inputs(scrambled(match, red & ~hidden, ("x",)), blue) != inputs(match, blue)


@pytest.mark.parametrize(("tick_ms", "observed"), [(50, 97), (100, 98), (200, 100)])
def test_the_input_holds_no_later_state_and_no_action_from_the_observed_tick_on(tick_ms, observed):
    match, now = match_of(skirmish(1, tick_ms)), pc.field("t_ms") == 100 * tick_ms
    tick, heroes = match.ticks["t_ms"] // tick_ms, match.ticks["kind"] == HERO
    changed = scrambled(scrambled(match, tick > observed, MEASURES), heroes & (tick >= observed), ACTS)
    assert len(inputs(match, now)) >= 5 and inputs(changed, now) == inputs(match, now)
    assert inputs(scrambled(match, tick == observed, ("x",)), now) != inputs(match, now)
    assert inputs(scrambled(match, heroes & (tick == observed - 1), ACTS), now) != inputs(match, now)


def test_matches_fed_together_tick_by_tick_give_what_each_gives_whole():
    matches = [match_of(skirmish(seed, length=60)) for seed in range(2)]
    whole = [
        Observer(GAMES["hok"], LineUps.of(match)).observe(match.ticks, np.flatnonzero(match.ticks["kind"] == HERO))[0]
        for match in matches
    ]
    live = Observer(GAMES["hok"], LineUps.of(*matches))
    for tick in range(60):
        ticks = {
            name: np.concatenate([m.ticks[name][20 * tick : 20 * tick + 20] for m in matches])
            for name in matches[0].ticks
        }
        seen, _ = live.observe(ticks | {"match": np.repeat([0, 1], 20)}, np.flatnonzero(ticks["kind"] == HERO))
        for field, *parts in zip(seen, *whole, strict=True):
            assert np.array_equal(field, np.concatenate([part[10 * tick : 10 * tick + 10] for part in parts]))


@pytest.mark.parametrize("team", ["blue", "red"])
def test_features_stand_under_their_names_in_the_heros_own_view(team):
    sign, enemy = (1, "red") if team == "blue" else (-1, "blue")
    times = range(0, 6200, 200)

    def script(t):  # east, then north for the last second
        acts = hit("minion", 20) if t == 5000 else {"action": "move"}
        return {
            "x": sign * 2 * min(t, 5000),
            "y": sign * 2 * max(t - 5000, 0),
            "level": 5,
            "cooldown1": 0,
            "cooldown2": 3000,
        } | acts

    rows = hero(1, times, script, team)
    rows += hero(6, times, lambda t: {"x": sign * 10_000, "y": sign * 5000, "hp": 25, "action": None}, enemy)
    rows += hero(7, times, lambda t: {"hp": 100 * (t < 3000), "action": None}, enemy)
    rows += hero(20, times, lambda t: {"kind": "minion", "x": sign * 4000, "y": sign * 2000}, enemy)
    rows += hero(30, times, lambda t: {"kind": "tower", "x": sign * -28_250}, team)
    seen = observations(sampled(match_of(rows)).slice(30))

    def named(names, row):
        return dict(zip(names, row / layout.SCALE, strict=True))

    def check(found, **expected):
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.002)

    assert seen.line_up.tolist() == [[101, -1, -1, -1, -1, 106, 107, -1, -1, -1]]
    check(
        named(layout.HERO_FEATURES, seen.heroes[0, 0]),
        x=20 / 56.5,
        level=math.log(2),
        cooldown2=math.log(2),
        speed_x=0,
        dead=0,
    )
    check(named(layout.HERO_FEATURES, seen.heroes[0, 5]), dx=0, dy=0.4, towards_y=1, health=0.5, last_target=0)
    check(named(layout.HERO_FEATURES, seen.heroes[0, 6]), present=0, dead=1)
    check(named(layout.BODY, seen.nearby[0, 0]), dx=-0.8, dy=0, distance=0.8, last_target=1)
    check(named(layout.BODY, seen.nearby[0, layout.NEARBY.index("ally_building")]), present=1, distance=3)
    check(
        named(layout.OWN_FEATURES, seen.own[0]), clock=0.01, red=int(team == "red"), seat_0=1,
        kill_lead=math.asinh(0.2),
        tower_lead=1 / 3, enemies_dead=0.5, ready_cooldown1=1, ready_cooldown2=0, enemies_near=math.log(2),
        enemy_minions_hp=math.log(2), heading_y_500=1, heading_x_500=0, last_move=1, last_attack=0, last_hit_minion=1,
        hit_dy=-2 / 7.5, facing_y=1, leg_y=1, last_leg_x=1, last_leg_age=2 * math.log(21) / 3,
    )  # fmt: skip
    drawn = {layout.PLANES[plane]: (x, y) for plane, x, y, _ in seen.units[0].tolist()}
    assert drawn["ally_tower"] == (-512, 0) and drawn["hit_minion"] == drawn["path_1000"] == (181, 0)
    assert drawn["self"] == drawn["pace"] == (181, 36) and "hit_tower" not in drawn


def test_tower_events_give_the_lead_where_no_building_has_rows():
    match = match_of(hero(1, range(0, 1000, 200), lambda t: {}, "red"))
    match.events = [Event(400, "tower", 1)]
    leads = observations(sampled(match)).own[:, layout.OWN_FEATURES.index("tower_lead")]
    assert leads.tolist() == [0, 0, 341, 341, 341]


def test_a_crowd_is_cut_to_the_nearest_units_and_absurd_values_stay_in_range():
    rows = hero(1, (0, 200), lambda t: {"gold": -1e9, "attack": 1e9, "max_hp": 0})
    for unit in range(2, 400):
        rows += hero(unit, (0, 200), lambda t, x=unit**3: {"kind": "minion", "x": x, "max_hp": -5}, "red")
    units = observations(sampled(match_of(rows))).units
    assert units.shape == (2, layout.MAX_UNITS, 4)
    assert np.all(np.diff(units[0, len(layout.MARKS) :, 1]) >= 0) and units[0, len(layout.MARKS), 1] == 0


def test_packing_loses_nothing_and_a_5v5_sample_takes_under_2_kb():
    table = sampled(match_of(skirmish(2)))
    assert pa.table(pack(observations(table.slice(5)))) == table.slice(5).select(INPUTS.names)
    file = io.BytesIO()
    pq.write_table(table, file, compression="zstd")
    assert file.tell() / len(table) < 2048


@pytest.mark.parametrize(
    ("name", "value"), [("own", b"abc"), ("units", bytes(8 * 500)), ("line_up", [1]), ("line_up", None)]
)
def test_a_malformed_observation_is_refused_by_name(name, value):
    row = sampled(match_of(skirmish(2, length=20))).select(INPUTS.names).to_pylist()[0]
    with pytest.raises(KingmakerError, match=name):
        observations(pa.Table.from_pylist([row | {name: value}], INPUTS))


@pytest.mark.parametrize(
    ("change", "wanted", "cause"),
    [
        ({"match": np.full(400, 1)}, [0], "column match"),
        ({"action": np.full(400, 10)}, [0], "column action"),
        ({"x": np.zeros(3)}, [0], "differ in length"),
        ({}, [15], "a hero of the line-ups"),
        ({}, [20, 0], "must ascend"),
    ],
)
def test_live_ticks_that_the_compiled_pass_could_not_read_safely_are_refused(change, wanted, cause):
    match = match_of(skirmish(0, length=20))
    with pytest.raises(KingmakerError, match=cause):
        Observer(GAMES["hok"], LineUps.of(match)).observe(match.ticks | change, np.array(wanted))

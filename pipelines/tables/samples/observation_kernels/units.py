"""The heroes and other units that a player can see."""

import math
from typing import Any

import numpy as np

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import COOLDOWNS, CRYSTAL, HERO, MINION, MONSTER, PROJECTILE, TOWER
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import HEROES, VIEW

from .encoding import draw, insert_sorted, kernel, length_of, log_age, put, put_body, speed_of, turned
from .memory import LAG_250, LAG_1000, LAG_2500, LAG_5000, N_MARKS

CROWD = VIEW * 2 / 3
MEASURED = ("attack_range", *layout.DIVISORS)  # the rows of `measures`
REACH, LEVEL, GOLD = (MEASURED.index(name) for name in ("attack_range", "level", "gold"))
FIRST_COOLDOWN = MEASURED.index(COOLDOWNS[0])
DIVISORS = np.array([1.0, *layout.DIVISORS.values()])
ALLY_HERO, _, ALLY_MINION, _, NEUTRAL, ALLY_TOWER, ENEMY_TOWER, ALLY_CRYSTAL, ENEMY_CRYSTAL, SKILL = (
    layout.PLANES.index(name) for name in layout.UNIT_PLANES
)
# Where each plane's units go in `nearby`, as first and end, counting from ALLY_MINION.
NEARBY_SPANS = np.array([(9, 10), (0, 5), (5, 7), (10, 11), (7, 9), (10, 11), (7, 9), (11, 12)])


@kernel
def by_distance(moments: Array, seats: Array, me: int) -> Array:
    """The ten slots as the player lists them. Unseen and dead heroes keep their seats' order, after the others."""
    keys, order = np.empty(HEROES), np.empty(HEROES, np.int64)
    for slot in range(HEROES):
        seen = moments[slot]["seen"] >> me // 5 & 1 and moments[slot]["health"] > 0
        key = min(length_of(moments[slot]["place"] - moments[me]["place"]), 8) if seen else 9 + (seats[slot] < 0)
        insert_sorted(keys, order, slot, -1.0 if slot == me else key + 20.0 * (slot // 5 != me // 5), slot)
    return order


@kernel
def encode_heroes(
    rows: Any, start: int, end: int, measures: Any, seats: Array, order: Array, times: Array, moments: Array,
    memories: Array, newest: int, earlier: Array, mirror: int, reach: float,
    heroes: Array, units: Array, candidates: Array, crowd: Array,
) -> int:  # fmt: skip
    """Returns how many rows of the unit list are taken. Of an unseen enemy only its death is known, as announced."""
    values, column = measures
    me, drawn, first_extra = order[0], N_MARKS, 12
    team, here = me // 5, turned(moments[newest, me]["place"], mirror)
    for at, slot in enumerate(order):
        moment, memory, row, enemy = moments[newest, slot], memories[slot], heroes[at], int(at >= 5)
        if memory["dead"]:
            put(row, first_extra, (1.0, log_age(times[newest] - memory["changed"])))
        if not moment["seen"] >> team & 1 or (memory["dead"] and at):
            continue
        place, health = turned(moment["place"], mirror), moment["health"]
        hp = max_hp = 0.0
        for index in range(start, end):
            if rows[2][index] == seats[slot]:
                hp, max_hp = max(rows[7][index], 0.0), max(rows[8][index], 0.0)
        put_body(row, place - here, reach, hp, health, seats[slot] == memories[me]["target"])
        candidates[at] = seats[slot]
        cursor = put(row, first_extra + 2, (2 * place.real, 2 * place.imag, math.log(1 + max_hp / 1000)))
        for lag in (LAG_1000, LAG_5000):
            then = moments[earlier[lag], slot]
            cursor = put(row, cursor, (4 * (then["health"] - health) if then["seen"] >> team & 1 else 0.0,))
        for lag in (LAG_250, LAG_2500):
            then = moments[earlier[lag], slot]
            speed = speed_of(place - turned(then["place"], mirror), times[newest] - times[earlier[lag]])
            cursor = put(row, cursor, (speed.real, speed.imag) if then["seen"] >> team & 1 else (0.0, 0.0))
        for measure in range(1, FIRST_COOLDOWN if enemy else len(column)):
            value = values[column[measure], moment["row"]]
            cursor = put(row, cursor, (math.log(1 + value / DIVISORS[measure]) if value > 0 else 0.0,))
        if at:
            draw(units, drawn, ALLY_HERO + enemy, place, health)
            drawn += 1
            if length_of(place - here) < CROWD:
                crowd[2 * enemy] += 1
                crowd[2 * enemy + 1] += health
    return drawn


@kernel
def encode_units(
    frame: Any, rows: Any, start: int, end: int, team: int, here: complex, mirror: int, reach: float, last_target: int,
    nearby: Array, units: Array, candidates: Array, crowd: Array,
) -> float:  # fmt: skip
    """Lists the visible units other than heroes. Returns the lead in standing buildings, or NaN with none listed."""
    _, _, unit, kind, side, x, y, hp, max_hp, seen = rows
    keys, order, places = np.empty(end - start), np.empty(end - start, np.int64), np.empty(end - start, np.complex128)
    count = lead = buildings = 0
    for row in range(start, end):
        if kind[row] == TOWER or kind[row] == CRYSTAL:
            buildings += 1
            lead += (hp[row] > 0) * (1 if side[row] == team else -1)
        shown = side[row] != team if kind[row] == PROJECTILE else kind[row] != HERO and hp[row] > 0
        if shown and seen[row] >> team & 1:
            places[row - start] = turned(complex(x[row] - frame[0], y[row] - frame[0]) / frame[1], mirror)
            insert_sorted(keys, order, count, length_of(places[row - start] - here), row)
            count += 1
    taken, building = np.zeros(len(nearby), np.int64), complex(math.nan)
    for at in range(min(count, len(units))):
        row = order[at]
        place, health, enemy = places[row - start], hp[row] / max(max_hp[row], hp[row], 1e-6), int(side[row] != team)
        plane = NEUTRAL if kind[row] == MONSTER else SKILL
        if kind[row] == MINION or kind[row] == TOWER or kind[row] == CRYSTAL:
            plane = enemy + (ALLY_MINION if kind[row] == MINION else ALLY_TOWER if kind[row] == TOWER else ALLY_CRYSTAL)
        draw(units, at, plane, place, health)
        if kind[row] == MINION and keys[at] < CROWD:
            crowd[4 + 2 * enemy] += 1
            crowd[5 + 2 * enemy] += health
        first = NEARBY_SPANS[plane - ALLY_MINION, 0]
        slot = first + taken[first]
        if slot < NEARBY_SPANS[plane - ALLY_MINION, 1]:
            if plane in (ENEMY_TOWER, ENEMY_CRYSTAL) and not taken[first]:
                building = place
            taken[first] += 1
            put_body(nearby[slot], place - here, reach, max(hp[row], 0.0), health, unit[row] == last_target)
            if slot < len(candidates):
                candidates[slot] = unit[row]
    for row in order[:count]:
        crowd[8] += (
            kind[row] == MINION and side[row] == team and length_of(places[row - start] - building) < VIEW * 0.54
        )
    return lead if buildings else math.nan

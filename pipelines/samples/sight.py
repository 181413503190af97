"""The compiled pass that turns ticks into observations, for samples and live play alike.

It walks the ticks once, in order, so an observation cannot hold its future. Features are written in the order of
`pipelines.samples.layout`. The kernels share one file because Numba's cache notices only changes to its own.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from pipelines.match import Array
from pipelines.samples import layout
from pipelines.samples.layout import HEROES, LAGS_MS, SCALE, VIEW
from pipelines.scenes import ATTACK, RECALL, SKILL4
from pipelines.ticks import ACTIONS, COOLDOWNS, CRYSTAL, HERO, MINION, MONSTER, PROJECTILE, TOWER

NEVER = -(10**9)
BOUT_GAP_MS = 3000
STRAIGHT = math.cos(math.radians(12))
TURN_MS = 80  # a turn in mid-tick bends two steps, and is still one turn
CROWD = VIEW * 2 / 3
MEASURED = ("attack_range", *layout.DIVISORS)  # the rows of `measures`
REACH, LEVEL, GOLD = (MEASURED.index(name) for name in ("attack_range", "level", "gold"))
FIRST_COOLDOWN = MEASURED.index(COOLDOWNS[0])
DIVISORS = np.array([1.0, *layout.DIVISORS.values()])
LAGS = np.array(LAGS_MS)
LAG_250, LAG_1000, LAG_2500, LAG_5000, LAG_10000 = (LAGS_MS.index(lag) for lag in (250, 1000, 2500, 5000, 10_000))
N_ACTIONS, N_MARKS, N_PLACE_MARKS = len(ACTIONS), len(layout.MARKS), len(layout.PLACE_MARKS)
ALLY_HERO, _, ALLY_MINION, _, NEUTRAL, ALLY_TOWER, ENEMY_TOWER, ALLY_CRYSTAL, ENEMY_CRYSTAL, SKILL = (
    layout.PLANES.index(name) for name in layout.UNIT_PLANES
)
# Where each plane's units go in `nearby`, as first and end, counting from ALLY_MINION.
NEARBY_SPANS = np.array([(9, 10), (0, 5), (5, 7), (10, 11), (7, 9), (10, 11), (7, 9), (11, 12)])

# One hero at one tick. Places are complex, from -1 to 1 on each axis, and not mirrored.
MOMENT = np.dtype([("place", "c8"), ("health", "f8"), ("gold", "f4"), ("row", "i4"), ("seen", "i4")])
# What is carried forward of one hero. `next_*` hold the newest tick's action until the tick after it.
MEMORY = np.dtype(
    [
        *((name, "c8") for name in ("place", "facing", "haunt", "home", "hit_haunt", "hit_place", "bout_place")),
        *((name, "i4") for name in ("known", "dead", "deaths", "changed", "action", "target", "hit_kind", "hit")),
        *((name, "i4") for name in ("streak", "streak_ticks", "last_streak", "swing", "period", "bout")),
        *((name, "i4") for name in ("next_action", "next_target", "next_kind")),
        *((name, "c8") for name in ("leg", "last_leg")),
        *((name, "i4") for name in ("leg_start", "last_leg_ms")),
        ("gold_seen", "f4", 2),
        ("acted", "i4", N_ACTIONS),
        ("hits", "i4", 4),
        ("hit_places", "c8", 4),
    ]
)

# Python never calls these, so they need no wrappers, which take as long to compile as they do.
kernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@njit(cache=True, error_model="numpy")
def observe(
    frame: Any, rows: Any, acts: Any, measures: Any, seats: Array, line_ups: Array, state: Any, wanted: Array, out: Any
) -> None:
    """Advance `state` through the ticks, and fill `out` for each of the ascending hero rows `wanted`."""
    match, t_ms, unit, kind, _, x, y, hp, max_hp, seen = rows
    action, target, target_kind = acts
    values, column = measures
    counts, times, moments, memories = state
    start = request = hero_row = 0
    while start < len(t_ms):
        game, now = match[start], t_ms[start]
        count = counts[game]
        newest, before = count % times.shape[1], times[game, (count - 1) % times.shape[1]]
        times[game, newest] = now
        counts[game] += 1
        for slot in range(HEROES):
            moments[game, newest, slot]["seen"] = 0
        end = start
        while end < len(t_ms) and t_ms[end] == now and match[end] == game:
            if kind[end] == HERO:
                for slot in range(HEROES):
                    if seats[game, slot] == unit[end]:
                        moment, memory = moments[game, newest, slot], memories[game, slot]
                        moment["place"] = complex(x[end] - frame[0], y[end] - frame[0]) / frame[1]
                        moment["health"] = hp[end] / max(max_hp[end], hp[end], 1e-6)
                        gold = values[column[GOLD], hero_row]
                        moment["gold"] = 0 if math.isnan(gold) else gold
                        moment["row"], moment["seen"] = hero_row, seen[end]
                        _remember_action(memory, before)
                        _remember_state(memory, moment, now, now - before)
                        memory["next_action"], memory["next_target"] = action[end], target[end]
                        memory["next_kind"] = target_kind[end]
                        break
                hero_row += 1
            end += 1
        for slot in range(HEROES):
            memory = memories[game, slot]
            if memory["dead"] and not moments[game, newest, slot]["seen"]:  # one side's view has no row for it: it rose
                memory["dead"], memory["changed"] = 0, now
        while request < len(wanted) and wanted[request] < end:
            _observe_one(frame, rows, measures, seats, line_ups, state, start, end, wanted[request], out, request)
            request += 1
        start = end


@kernel
def _remember_action(memory: Any, then: int) -> None:
    action, kind = memory["next_action"], min(memory["next_kind"], TOWER + (memory["next_kind"] == PROJECTILE))
    if not memory["known"] or memory["dead"] or action < 0:
        return
    if action != memory["action"]:
        memory["last_streak"] = then - memory["streak"]
        memory["action"], memory["streak"], memory["streak_ticks"] = action, then, 0
        if action == ATTACK:
            memory["period"], memory["swing"] = then - memory["swing"], then
    memory["streak_ticks"] += 1
    memory["acted"][action] = then
    if ATTACK <= action <= SKILL4 and 0 <= kind <= TOWER:
        place = memory["place"]
        if then - memory["hit"] > BOUT_GAP_MS:
            memory["bout"], memory["bout_place"] = then, place
            memory["hit_haunt"] += (place - memory["hit_haunt"]) * (1 if memory["hit_kind"] < 0 else 0.2)
        memory["hit"], memory["hit_kind"], memory["target"], memory["hit_place"] = (
            then,
            kind,
            memory["next_target"],
            place,
        )
        memory["hits"][kind], memory["hit_places"][kind] = then, place


@kernel
def _remember_state(memory: Any, moment: Any, now: int, elapsed: int) -> None:
    place, dead = moment["place"], moment["health"] <= 0
    if not memory["known"]:
        memory["known"], memory["dead"], memory["changed"], memory["action"], memory["hit_kind"] = 1, dead, now, -1, -1
        memory["place"] = memory["haunt"] = memory["home"] = place
        memory["hit"] = memory["swing"] = memory["streak"] = memory["target"] = NEVER
        for action in range(N_ACTIONS):
            memory["acted"][action] = NEVER
        for kind in range(4):
            memory["hits"][kind] = NEVER
    elif not dead:
        memory["haunt"] += (place - memory["haunt"]) * (elapsed / (elapsed + 40_000))
        memory["home"] += (place - memory["home"]) * (elapsed / (elapsed + 200_000))
    if dead != memory["dead"]:
        memory["dead"], memory["changed"] = dead, now
        memory["deaths"] += dead
    if place != memory["place"]:
        step = place - memory["place"]
        if (step * memory["leg"].conjugate()).real <= STRAIGHT * _length(step) * _length(memory["leg"]):
            if memory["leg_start"] < now - TURN_MS:
                memory["last_leg"], memory["last_leg_ms"] = memory["leg"], now - memory["leg_start"]
            memory["leg"], memory["leg_start"] = 0, now
        memory["leg"] += step
        memory["facing"], memory["place"] = step, place
    for team in range(2):
        if moment["seen"] >> team & 1:
            memory["gold_seen"][team] = moment["gold"]


@kernel
def _put(row: Array, at: int, values: Any) -> int:
    for index, value in enumerate(values):
        row[at + index] = 0 if math.isnan(value) else math.floor(min(max(value, -31.0), 31.0) * SCALE + 0.5)
    return at + len(values)


@kernel
def _turned(place: complex, mirror: int) -> complex:
    """`mirror` is 0 for blue, 1 through the centre and 2 in the river."""
    return complex(-place.imag, -place.real) if mirror == 2 else place * (1.0 - 2 * mirror)


@kernel
def _length(step: complex) -> float:
    return math.sqrt(step.real**2 + step.imag**2)


@kernel
def _age(ms: int) -> float:
    """From 0 for just now to about 2.4 for five minutes or more."""
    return math.log(1 + min(ms, 300_000) / 250) / 3


@kernel
def _body(row: Array, offset: complex, reach: float, hp: float, health: float, last_target: bool) -> int:
    length = _length(offset)
    towards, distance = offset / max(length, 1e-9), min(length / VIEW, 1.5) * 2
    margin = (reach - length) / VIEW * 20
    return _put(row, 0, (
        1.0, towards.real * distance, towards.imag * distance, towards.real, towards.imag, distance, length,
        2 * math.exp(-4 * length / VIEW), margin / (1 + abs(margin)), 2.0 * health, math.log(1 + hp / 300) / 1.5,
        1.0 * last_target,
    ))  # fmt: skip


@kernel
def _draw(units: Array, at: int, plane: int, place: complex, value: float) -> None:
    units[at, 0] = plane
    _put(units[at], 1, (place.real, place.imag, value))


@kernel
def _earlier(times: Array, count: int) -> Array:
    """For each lag, where the ring holds the earlier tick nearest to it."""
    size, found = len(times), np.empty(len(LAGS), np.int64)
    oldest = max(count - size, 0)
    for index, lag in enumerate(LAGS):
        goal, low, high = times[(count - 1) % size] - lag, oldest, max(count - 2, oldest)
        while low < high:
            middle = (low + high) // 2
            if times[middle % size] + times[(middle + 1) % size] < 2 * goal:
                low = middle + 1
            else:
                high = middle
        found[index] = low % size
    return found


@kernel
def _observe_one(
    frame: Any, rows: Any, measures: Any, seats: Array, line_ups: Array, state: Any,
    start: int, end: int, row: int, out: Any, n: int,
) -> None:  # fmt: skip
    game = rows[0][row]
    count, times, moments, memories = state[0][game], state[1][game], state[2][game], state[3][game]
    line_up, heroes, nearby, own, units, candidates, tower_leads = out
    me = 0
    while seats[game, me] != rows[2][row]:
        me += 1
    newest, earlier = (count - 1) % len(times), _earlier(times, count)
    mirror = int(frame[2]) * (me // 5)
    here = _turned(moments[newest, me]["place"], mirror)
    values, column = measures
    mine = moments[newest, me]["row"]
    reach = values[column[REACH], mine] / frame[1]
    crowd = np.zeros(9)
    order = _by_distance(moments[newest], seats[game], me)
    for at, slot in enumerate(order):
        line_up[n, at] = line_ups[game, slot] if seats[game, slot] >= 0 else -1
    drawn = _see_heroes(
        rows, start, end, measures, seats[game], order, times, moments, memories, newest, earlier, mirror, reach,
        heroes[n], units[n], candidates[n], crowd,
    )  # fmt: skip
    lead = _see_units(
        frame, rows, start, end, me // 5, here, mirror, reach, memories[me]["target"],
        nearby[n], units[n, drawn:], candidates[n, HEROES:], crowd,
    )  # fmt: skip
    at = _see_state(own[n], times[newest], me, seats[game], memories, tower_leads[n] if math.isnan(lead) else lead)
    for cooldown in range(FIRST_COOLDOWN, len(column)):
        at = _put(own[n], at, (1.0 * (values[column[cooldown], mine] <= 0),))
    for total in crowd:
        at = _put(own[n], at, (math.log(1 + total),))
    _see_self(
        own[n, at:], units[n], times, moments[:, me], memories[me], newest, earlier, mirror, values[column[LEVEL], mine]
    )


@kernel
def _by_distance(moments: Array, seats: Array, me: int) -> Array:
    """The ten slots as the player lists them. Unseen and dead heroes keep their seats' order, after the others."""
    keys, order = np.empty(HEROES), np.empty(HEROES, np.int64)
    for slot in range(HEROES):
        seen = moments[slot]["seen"] >> me // 5 & 1 and moments[slot]["health"] > 0
        key = min(_length(moments[slot]["place"] - moments[me]["place"]), 8) if seen else 9 + (seats[slot] < 0)
        _insert(keys, order, slot, -1.0 if slot == me else key + 20.0 * (slot // 5 != me // 5), slot)
    return order


@kernel
def _insert(keys: Array, items: Array, count: int, key: float, item: int) -> None:
    while count and keys[count - 1] > key:
        keys[count], items[count] = keys[count - 1], items[count - 1]
        count -= 1
    keys[count], items[count] = key, item


@kernel
def _see_heroes(
    rows: Any, start: int, end: int, measures: Any, seats: Array, order: Array, times: Array, moments: Array,
    memories: Array, newest: int, earlier: Array, mirror: int, reach: float,
    heroes: Array, units: Array, candidates: Array, crowd: Array,
) -> int:  # fmt: skip
    """Returns how many rows of the unit list are taken. Of an unseen enemy only its death is known, as announced."""
    values, column = measures
    me, drawn, first_extra = order[0], N_MARKS, 12
    team, here = me // 5, _turned(moments[newest, me]["place"], mirror)
    for at, slot in enumerate(order):
        moment, memory, row, enemy = moments[newest, slot], memories[slot], heroes[at], int(at >= 5)
        if memory["dead"]:
            _put(row, first_extra, (1.0, _age(times[newest] - memory["changed"])))
        if not moment["seen"] >> team & 1 or (memory["dead"] and at):
            continue
        place, health = _turned(moment["place"], mirror), moment["health"]
        hp = max_hp = 0.0
        for index in range(start, end):
            if rows[2][index] == seats[slot]:
                hp, max_hp = max(rows[7][index], 0.0), max(rows[8][index], 0.0)
        _body(row, place - here, reach, hp, health, seats[slot] == memories[me]["target"])
        candidates[at] = seats[slot]
        cursor = _put(row, first_extra + 2, (2 * place.real, 2 * place.imag, math.log(1 + max_hp / 1000)))
        for lag in (LAG_1000, LAG_5000):
            then = moments[earlier[lag], slot]
            cursor = _put(row, cursor, (4 * (then["health"] - health) if then["seen"] >> team & 1 else 0.0,))
        for lag in (LAG_250, LAG_2500):
            then = moments[earlier[lag], slot]
            speed = _speed(place - _turned(then["place"], mirror), times[newest] - times[earlier[lag]])
            cursor = _put(row, cursor, (speed.real, speed.imag) if then["seen"] >> team & 1 else (0.0, 0.0))
        for measure in range(1, FIRST_COOLDOWN if enemy else len(column)):
            value = values[column[measure], moment["row"]]
            cursor = _put(row, cursor, (math.log(1 + value / DIVISORS[measure]) if value > 0 else 0.0,))
        if at:
            _draw(units, drawn, ALLY_HERO + enemy, place, health)
            drawn += 1
            if _length(place - here) < CROWD:
                crowd[2 * enemy] += 1
                crowd[2 * enemy + 1] += health
    return drawn


@kernel
def _speed(step: complex, ms: int) -> complex:
    """About 1 for a walk, and at most 3."""
    speed = step * (20_000 / max(ms, 1))
    return speed / max(_length(speed) / 3, 1)


@kernel
def _see_units(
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
            places[row - start] = _turned(complex(x[row] - frame[0], y[row] - frame[0]) / frame[1], mirror)
            _insert(keys, order, count, _length(places[row - start] - here), row)
            count += 1
    taken, building = np.zeros(len(nearby), np.int64), complex(math.nan)
    for at in range(min(count, len(units))):
        row = order[at]
        place, health, enemy = places[row - start], hp[row] / max(max_hp[row], hp[row], 1e-6), int(side[row] != team)
        plane = NEUTRAL if kind[row] == MONSTER else SKILL
        if kind[row] == MINION or kind[row] == TOWER or kind[row] == CRYSTAL:
            plane = enemy + (ALLY_MINION if kind[row] == MINION else ALLY_TOWER if kind[row] == TOWER else ALLY_CRYSTAL)
        _draw(units, at, plane, place, health)
        if kind[row] == MINION and keys[at] < CROWD:
            crowd[4 + 2 * enemy] += 1
            crowd[5 + 2 * enemy] += health
        first = NEARBY_SPANS[plane - ALLY_MINION, 0]
        slot = first + taken[first]
        if slot < NEARBY_SPANS[plane - ALLY_MINION, 1]:
            if plane in (ENEMY_TOWER, ENEMY_CRYSTAL) and not taken[first]:
                building = place
            taken[first] += 1
            _body(nearby[slot], place - here, reach, max(hp[row], 0.0), health, unit[row] == last_target)
            if slot < len(candidates):
                candidates[slot] = unit[row]
    for row in order[:count]:
        crowd[8] += kind[row] == MINION and side[row] == team and _length(places[row - start] - building) < VIEW * 0.54
    return lead if buildings else math.nan


@kernel
def _see_state(own: Array, now: int, me: int, seats: Array, memories: Array, tower_lead: float) -> int:
    team, wave = me // 5, now / 30_000 * 2 * math.pi
    at = _put(own, 0, (now / 600_000, math.sin(wave), math.cos(wave), 1.0 * team))
    _put(own, at + me % 5, (1.0,))
    kills = gold = allies_dead = enemies_dead = 0.0
    for slot in range(HEROES):
        memory, ally = memories[slot], slot // 5 == team
        kills += memory["deaths"] * (-1 if ally else 1)
        gold += memory["gold_seen"][team] * (1 if ally else -1)
        allies_dead += memory["dead"] * ally
        enemies_dead += memory["dead"] * (not ally)
    opposed = seats[5 - 5 * team] >= 0
    leads = (math.asinh(kills / 5), math.asinh(gold / 3000) * opposed, tower_lead / 3)
    return _put(own, _put(own, at + 5, leads), (allies_dead / 2, enemies_dead / 2))


@kernel
def _see_self(
    own: Array, units: Array, times: Array, moments: Array, memory: Any, newest: int, earlier: Array, mirror: int,
    level: float,
) -> None:  # fmt: skip
    """The rest of the own group, from `alive_for` on, and the marks."""
    now, moment = times[newest], moments[newest]
    here, haunt, home = (
        _turned(moment["place"], mirror),
        _turned(memory["haunt"], mirror),
        _turned(memory["home"], mirror),
    )
    at = _put(own, 0, (_age(now - memory["changed"]),))
    for lag in (LAG_2500, LAG_10000):
        at = _put(own, at, (math.asinh((moment["gold"] - moments[earlier[lag]]["gold"]) / 40) / 2,))
    at = _put(own, at, (2 * haunt.real, 2 * haunt.imag, 2 * home.real, 2 * home.imag))
    marks, strengths = np.full(N_MARKS, here), np.zeros(N_MARKS)
    marks[1], marks[2], strengths[0] = haunt, home, moment["health"]
    for lag in range(len(LAGS)):
        then = moments[earlier[lag]] if moments[earlier[lag]]["seen"] else moment
        step = here - _turned(then["place"], mirror)
        heading, pace = step / max(_length(step), 1e-9), _length(_speed(step, now - times[earlier[lag]]))
        at = _put(own, at, (heading.real, heading.imag, pace, 4.0 * (then["health"] - moment["health"])))
        if lag >= LAG_1000:
            marks[9 + lag - LAG_1000], strengths[9 + lag - LAG_1000] = here - step, then["health"]
        if lag == 0:
            strengths[-1] = pace
        if lag in (LAG_250, LAG_2500):
            far = int(lag == LAG_2500)
            marks[14 + far], strengths[14 + far] = here + heading * min(pace, 1) * VIEW * (0.25 + 0.65 * far), pace
    for action in range(N_ACTIONS):
        since = now - memory["acted"][action]
        at = _put(own, at, (1.0 * (memory["action"] == action), 2.4 - _age(since), 2 * math.exp(-since / 600)))
    for kind in range(4):
        recency = 2.4 - _age(now - memory["hits"][kind])
        at = _put(own, at, (1.0 * (memory["hit_kind"] == kind), recency))
        marks[5 + kind] = _turned(memory["hit_places"][kind], mirror) if memory["hits"][kind] > NEVER else math.nan
        strengths[5 + kind] = recency
    has_hit, since_hit, swing = memory["hit_kind"] >= 0, now - memory["hit"], now - memory["swing"]
    streak, bout = _age(now - memory["streak"]), _age(memory["hit"] - memory["bout"]) if has_hit else 0.0
    at = _put(own, at, (
        streak, min(memory["streak_ticks"], 12) / 4, min(swing / 700, 3.0), min(memory["period"] / 700, 3.0),
        min(swing / max(memory["period"], 1), 2.0), _age(memory["last_streak"]), bout,
    ))  # fmt: skip
    back = (_turned(memory["hit_place"], mirror) - here) / VIEW * has_hit
    back = 2 * back / max(_length(back), 1)
    at = _put(own, at, (back.real, back.imag, _length(back)))
    for stretch in (memory["facing"], memory["leg"], memory["last_leg"]):
        heading = _turned(stretch, mirror) / max(_length(stretch), 1e-9)
        at = _put(own, at, (heading.real, heading.imag))
    leg_ms = now - memory["leg_start"]
    _put(own, at, (2 * _age(leg_ms), 2 * math.exp(-leg_ms / 200), 2 * _age(memory["last_leg_ms"])))
    marks[3] = _turned(memory["hit_haunt"], mirror) if has_hit else math.nan
    marks[4] = _turned(memory["bout_place"], mirror) if has_hit else math.nan
    gauges = (
        now / 600_000, level / 8, 1.0 * (mirror > 0), 2 * math.exp(-since_hit / 150), 2.4 - _age(since_hit), bout,
        min(swing / 700, 3.0), streak * (memory["action"] == RECALL),
    )  # fmt: skip
    for index, gauge in enumerate(gauges):
        strengths[N_PLACE_MARKS + index] = gauge
    for mark in range(N_MARKS):
        if not math.isnan(marks[mark].real):
            _draw(units, mark, 1 + mark, marks[mark], strengths[mark])

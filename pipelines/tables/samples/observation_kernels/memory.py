"""What is carried from tick to tick of each hero."""

import math
from typing import Any

import numpy as np

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK, PROJECTILE, SKILL4, TOWER
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import LAGS_MS

from .encoding import kernel, length_of

NEVER = -(10**9)
LAGS = np.array(LAGS_MS)
LAG_250, LAG_1000, LAG_2500, LAG_5000, LAG_10000 = (LAGS_MS.index(lag) for lag in (250, 1000, 2500, 5000, 10_000))
N_ACTIONS, N_MARKS, N_PLACE_MARKS = len(ACTIONS), len(layout.MARKS), len(layout.PLACE_MARKS)
BOUT_GAP_MS = 3000
STRAIGHT = math.cos(math.radians(12))
TURN_MS = 80  # a turn in mid-tick bends two steps, and is still one turn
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


@kernel
def remember_action(memory: Any, then: int) -> None:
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
        memory["hit"], memory["hit_kind"], memory["hit_place"] = then, kind, place
        memory["target"] = memory["next_target"]
        memory["hits"][kind], memory["hit_places"][kind] = then, place


@kernel
def remember_state(memory: Any, moment: Any, now: int, elapsed: int) -> None:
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
        if (step * memory["leg"].conjugate()).real <= STRAIGHT * length_of(step) * length_of(memory["leg"]):
            if memory["leg_start"] < now - TURN_MS:
                memory["last_leg"], memory["last_leg_ms"] = memory["leg"], now - memory["leg_start"]
            memory["leg"], memory["leg_start"] = 0, now
        memory["leg"] += step
        memory["facing"], memory["place"] = step, place
    for team in range(2):
        if moment["seen"] >> team & 1:
            memory["gold_seen"][team] = moment["gold"]


@kernel
def earlier_ticks(times: Array, count: int) -> Array:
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

"""The walk over the ticks."""

import math
from typing import Any

import numpy as np
from numba import njit

from kingmaker.pipelines.base.package import source_digest
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import HERO
from kingmaker.pipelines.tables.samples.layout import HEROES

from .encoding import kernel, put, turned
from .memory import earlier_ticks, remember_action, remember_state
from .own_state import encode_game_state, encode_own_history
from .units import FIRST_COOLDOWN, GOLD, LEVEL, REACH, by_distance, encode_heroes, encode_units


@kernel
def _observe(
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
                        remember_action(memory, before)
                        remember_state(memory, moment, now, now - before)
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
    newest, earlier = (count - 1) % len(times), earlier_ticks(times, count)
    mirror = int(frame[2]) * (me // 5)
    here = turned(moments[newest, me]["place"], mirror)
    values, column = measures
    mine = moments[newest, me]["row"]
    reach = values[column[REACH], mine] / frame[1]
    crowd = np.zeros(9)
    order = by_distance(moments[newest], seats[game], me)
    for at, slot in enumerate(order):
        line_up[n, at] = line_ups[game, slot] if seats[game, slot] >= 0 else -1
    drawn = encode_heroes(
        rows, start, end, measures, seats[game], order, times, moments, memories, newest, earlier, mirror, reach,
        heroes[n], units[n], candidates[n], crowd,
    )  # fmt: skip
    lead = encode_units(
        frame, rows, start, end, me // 5, here, mirror, reach, memories[me]["target"],
        nearby[n], units[n, drawn:], candidates[n, HEROES:], crowd,
    )  # fmt: skip
    at = encode_game_state(
        own[n], times[newest], me, seats[game], memories, tower_leads[n] if math.isnan(lead) else lead
    )
    for cooldown in range(FIRST_COOLDOWN, len(column)):
        at = put(own[n], at, (1.0 * (values[column[cooldown], mine] <= 0),))
    for total in crowd:
        at = put(own[n], at, (math.log(1 + total),))
    encode_own_history(
        own[n, at:], units[n], times, moments[:, me], memories[me], newest, earlier, mirror, values[column[LEVEL], mine]
    )


def _cached(digest: str) -> Any:
    @njit(cache=True, error_model="numpy")
    def entry(*arguments: Any) -> str:
        _observe(*arguments)
        return digest

    return entry


observe = _cached(source_digest(__package__))

"""The player's own group: the state of the game, and its hero's recent past."""

import math
from typing import Any

import numpy as np

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import RECALL
from kingmaker.pipelines.tables.samples.layout import HEROES, VIEW

from .encoding import draw, kernel, length_of, log_age, put, speed_of, turned
from .memory import LAG_250, LAG_1000, LAG_2500, LAG_10000, LAGS, N_ACTIONS, N_MARKS, N_PLACE_MARKS, NEVER


@kernel
def encode_game_state(own: Array, now: int, me: int, seats: Array, memories: Array, tower_lead: float) -> int:
    team, wave = me // 5, now / 30_000 * 2 * math.pi
    at = put(own, 0, (now / 600_000, math.sin(wave), math.cos(wave), 1.0 * team))
    put(own, at + me % 5, (1.0,))
    kills = gold = allies_dead = enemies_dead = 0.0
    for slot in range(HEROES):
        memory, ally = memories[slot], slot // 5 == team
        kills += memory["deaths"] * (-1 if ally else 1)
        gold += memory["gold_seen"][team] * (1 if ally else -1)
        allies_dead += memory["dead"] * ally
        enemies_dead += memory["dead"] * (not ally)
    opposed = seats[5 - 5 * team] >= 0
    leads = (math.asinh(kills / 5), math.asinh(gold / 3000) * opposed, tower_lead / 3)
    return put(own, put(own, at + 5, leads), (allies_dead / 2, enemies_dead / 2))


@kernel
def encode_own_history(
    own: Array, units: Array, times: Array, moments: Array, memory: Any, newest: int, earlier: Array, mirror: int,
    level: float,
) -> None:  # fmt: skip
    """The rest of the own group, from `alive_for` on, and the marks."""
    now, moment = times[newest], moments[newest]
    here = turned(moment["place"], mirror)
    haunt, home = turned(memory["haunt"], mirror), turned(memory["home"], mirror)
    at = put(own, 0, (log_age(now - memory["changed"]),))
    for lag in (LAG_2500, LAG_10000):
        at = put(own, at, (math.asinh((moment["gold"] - moments[earlier[lag]]["gold"]) / 40) / 2,))
    at = put(own, at, (2 * haunt.real, 2 * haunt.imag, 2 * home.real, 2 * home.imag))
    marks, strengths = np.full(N_MARKS, here), np.zeros(N_MARKS)
    marks[1], marks[2], strengths[0] = haunt, home, moment["health"]
    for lag in range(len(LAGS)):
        then = moments[earlier[lag]] if moments[earlier[lag]]["seen"] else moment
        step = here - turned(then["place"], mirror)
        heading, pace = step / max(length_of(step), 1e-9), length_of(speed_of(step, now - times[earlier[lag]]))
        at = put(own, at, (heading.real, heading.imag, pace, 4.0 * (then["health"] - moment["health"])))
        if lag >= LAG_1000:
            marks[9 + lag - LAG_1000], strengths[9 + lag - LAG_1000] = here - step, then["health"]
        if lag == 0:
            strengths[-1] = pace
        if lag in (LAG_250, LAG_2500):
            far = int(lag == LAG_2500)
            marks[14 + far], strengths[14 + far] = here + heading * min(pace, 1) * VIEW * (0.25 + 0.65 * far), pace
    for action in range(N_ACTIONS):
        since = now - memory["acted"][action]
        at = put(own, at, (1.0 * (memory["action"] == action), 2.4 - log_age(since), 2 * math.exp(-since / 600)))
    for kind in range(4):
        recency = 2.4 - log_age(now - memory["hits"][kind])
        at = put(own, at, (1.0 * (memory["hit_kind"] == kind), recency))
        marks[5 + kind] = turned(memory["hit_places"][kind], mirror) if memory["hits"][kind] > NEVER else math.nan
        strengths[5 + kind] = recency
    has_hit, since_hit, swing = memory["hit_kind"] >= 0, now - memory["hit"], now - memory["swing"]
    streak, bout = log_age(now - memory["streak"]), log_age(memory["hit"] - memory["bout"]) if has_hit else 0.0
    at = put(own, at, (
        streak, min(memory["streak_ticks"], 12) / 4, min(swing / 700, 3.0), min(memory["period"] / 700, 3.0),
        min(swing / max(memory["period"], 1), 2.0), log_age(memory["last_streak"]), bout,
    ))  # fmt: skip
    back = (turned(memory["hit_place"], mirror) - here) / VIEW * has_hit
    back = 2 * back / max(length_of(back), 1)
    at = put(own, at, (back.real, back.imag, length_of(back)))
    for stretch in (memory["facing"], memory["leg"], memory["last_leg"]):
        heading = turned(stretch, mirror) / max(length_of(stretch), 1e-9)
        at = put(own, at, (heading.real, heading.imag))
    leg_ms = now - memory["leg_start"]
    put(own, at, (2 * log_age(leg_ms), 2 * math.exp(-leg_ms / 200), 2 * log_age(memory["last_leg_ms"])))
    marks[3] = turned(memory["hit_haunt"], mirror) if has_hit else math.nan
    marks[4] = turned(memory["bout_place"], mirror) if has_hit else math.nan
    gauges = (
        now / 600_000, level / 8, 1.0 * (mirror > 0), 2 * math.exp(-since_hit / 150), 2.4 - log_age(since_hit), bout,
        min(swing / 700, 3.0), streak * (memory["action"] == RECALL),
    )  # fmt: skip
    for index, gauge in enumerate(gauges):
        strengths[N_PLACE_MARKS + index] = gauge
    for mark in range(N_MARKS):
        if not math.isnan(marks[mark].real):
            draw(units, mark, 1 + mark, marks[mark], strengths[mark])

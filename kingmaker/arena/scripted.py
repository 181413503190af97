"""Scripted players. All follow one plan, from what their team sees; a player's skill, 0 to 1, sets how well.

The less skilled hesitate, misjudge danger, forget their skills, pick the wrong target, and aim and steer loosely.
"""

import numpy as np
from numba import njit

from kingmaker.arena import roster
from kingmaker.arena.combat import ESCORT_RANGE
from kingmaker.arena.creatures import BUILDING_RANGE
from kingmaker.arena.heroes import SKILL_RANGE
from kingmaker.arena.slots import DRAGONS_AT, MINIONS_AT, MONSTERS_AT, NOBODY, buildings_of, heroes_of, minions_of
from kingmaker.arena.terrain import FOUNTAIN, down_lane, facing
from kingmaker.arena.world import Record, gap, nearest, normal, uniform
from kingmaker.pipelines.match.ticks import ATTACK, HEAL, MOVE, NONE, RECALL, SKILL1, SKILL3, SUMMONER

REACH, CAUTION = 9000.0, 11_000.0  # how far a player goes for a target, and how far it looks for friends and threats
GROUP_UP_MS = 420_000
# This many enemies together, this near a building, are a siege. The team defends it, and stays grouped for a while.
BESIEGERS, SIEGE_RANGE, ALERT_MS = 3, 20_000.0, 60_000
LANE = np.array([1, 0, 0, -1, -1])[roster.ROLE]


@njit
def decide(world: Record, hero: int) -> None:
    me, player = world.units[hero], world.players[hero]
    clumsiness = 1.0 - player.skill
    action, target, x, y = _plan(world, hero, clumsiness)
    if uniform(world) < 0.02 + 0.22 * clumsiness and not (action == RECALL and player.recall_ms > 0):
        action = NONE
    spread = (0.03 + 0.3 * clumsiness) * gap(me, x, y)
    player.action, player.target = action, target
    player.aim_x, player.aim_y = x + spread * normal(world), y + spread * normal(world)


@njit
def _plan(world: Record, hero: int, clumsiness: float) -> tuple[int, int, float, float]:
    """The action, its target and the point aimed at."""
    me, player = world.units[hero], world.players[hero]
    enemy, home = 1 - me.team, FOUNTAIN * facing(me.team)
    boldness = np.exp(clumsiness * (player.daring + 0.15 * normal(world)))
    health = me.hp / me.max_hp * boldness
    foe = nearest(world, heroes_of(enemy), me, CAUTION)
    minion = nearest(world, minions_of(enemy), me, REACH)
    building = nearest(world, buildings_of(enemy), me, BUILDING_RANGE + 2500)
    exposed = building != NOBODY and nearest(world, minions_of(me.team), world.units[building], ESCORT_RANGE) == NOBODY
    besieged = _besieged(world, me.team)
    if besieged != NOBODY:
        player.grouped_ms = max(player.grouped_ms, world.t_ms + ALERT_MS)

    if foe != NOBODY and health < 0.5 and player.ready_ms[HEAL] <= world.t_ms:
        return HEAL, NOBODY, home, home
    if foe == NOBODY and player.recall_ms > 0:
        return RECALL, NOBODY, home, home
    if health < 0.33:
        if foe != NOBODY and player.ready_ms[SUMMONER] <= world.t_ms:
            return SUMMONER, NOBODY, home, home
        safe = foe == NOBODY and minion == NOBODY and building == NOBODY and gap(me, home, home) > 20_000
        return RECALL if safe else MOVE, NOBODY, home, home
    if exposed:
        return MOVE, NOBODY, home, home

    if foe != NOBODY:
        odds = boldness * _strength(world, me, me.team) / _strength(world, me, enemy)
        prey = foe if uniform(world) < 0.6 * clumsiness else _prey(world, me)
        unit = world.units[prey]
        if gap(me, unit.x, unit.y) < SKILL_RANGE and uniform(world) > 0.55 * clumsiness:
            for action in range(SKILL3, SKILL1 - 1, -1):
                if player.ready_ms[action] <= world.t_ms:
                    return action, prey, unit.x, unit.y
        if odds < 1:
            return MOVE, NOBODY, home, home
        if gap(me, unit.x, unit.y) < (REACH if odds > 1.15 else me.attack_range + 1000):
            return ATTACK, prey, home, home

    if besieged != NOBODY and foe == NOBODY and building == NOBODY:
        post = world.units[besieged]
        if gap(me, post.x, post.y) > REACH:
            return MOVE, NOBODY, post.x, post.y
    target = building if building != NOBODY else minion
    if target == NOBODY:
        target = nearest(world, (MONSTERS_AT, MINIONS_AT), me, REACH)
    if target != NOBODY:
        return ATTACK, target, home, home
    x, y = _destination(world, hero, besieged)
    return MOVE, NOBODY, x, y


@njit
def _strength(world: Record, me: Record, team: int) -> float:
    """What a team could bring to a fight here, in heroes at full health. A building counts as one."""
    total = 1.0 * (nearest(world, buildings_of(team), me, BUILDING_RANGE) != NOBODY)
    for hero in range(*heroes_of(team)):
        unit = world.units[hero]
        if unit.hp > 0 and (unit.visible or team == me.team) and gap(me, unit.x, unit.y) < CAUTION:
            total += 0.3 + 0.7 * unit.hp / unit.max_hp
    return max(total, 0.3)


@njit
def _prey(world: Record, me: Record) -> int:
    """The enemy hero that is best to attack: near and weak."""
    found, best = NOBODY, np.inf
    for hero in range(*heroes_of(1 - me.team)):
        unit = world.units[hero]
        if unit.hp > 0 and unit.visible and gap(me, unit.x, unit.y) <= CAUTION + 1:
            cost = gap(me, unit.x, unit.y) + 5000 * unit.hp / unit.max_hp
            if cost < best:
                found, best = hero, cost
    return found


@njit
def _besieged(world: Record, team: int) -> int:
    """The team's building at which it sees enemies gathered, or NOBODY."""
    for hero in range(*heroes_of(1 - team)):
        unit, gathered = world.units[hero], 0
        if unit.hp > 0 and unit.visible:
            for other in range(*heroes_of(1 - team)):
                mate = world.units[other]
                gathered += mate.hp > 0 and mate.visible and gap(unit, mate.x, mate.y) < CAUTION
        if gathered >= BESIEGERS:
            building = nearest(world, buildings_of(team), unit, SIEGE_RANGE)
            if building != NOBODY:
                return building
    return NOBODY


@njit
def _destination(world: Record, hero: int, besieged: int) -> tuple[float, float]:
    """A building under attack. Else a lane or the jungle or, once grouped, a dragon or the middle lane together."""
    me, index = world.units[hero], world.players[hero].hero - 1
    crystal = world.units[buildings_of(me.team)[1] - 1]
    goal = nearest(world, minions_of(1 - me.team), crystal, 20_000.0)
    goal = besieged if goal == NOBODY else goal
    grouped = not world.players[hero].grouped_ms <= world.t_ms < GROUP_UP_MS
    if goal == NOBODY and grouped:
        goal = nearest(world, (DRAGONS_AT, MINIONS_AT), me, 30_000.0)
    elif goal == NOBODY and roster.ROLE[index] == roster.ASSASSIN:
        goal = nearest(world, (MONSTERS_AT, MINIONS_AT), me, 60_000.0)
    if goal != NOBODY:
        return world.units[goal].x, world.units[goal].y
    return down_lane(me, 0 if grouped else LANE[index], 16_000.0)

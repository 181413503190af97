"""Damage, deaths and what they earn."""

import numpy as np
from numba import njit

from kingmaker.arena import roster
from kingmaker.arena.slots import DRAGONS_AT, HEROES, MINIONS_AT, NOBODY, TEAM_SIZE, heroes_of, minions_of
from kingmaker.arena.world import Record, gap, nearest, uniform
from kingmaker.pipelines.match.ticks import CRYSTAL, HERO, MINION, TOWER

ESCORT_RANGE = 8000.0  # a building with no enemy minion this near takes little damage
SHARING_RANGE = 11000.0
ASSIST_MS = 8000
BUFF_MS = 75_000


@njit
def hurt(world: Record, source: int, slot: int, amount: float) -> None:
    """Adds to the harm that `slot` takes at the end of this tick."""
    victim = world.units[slot]
    if source < HEROES:
        player = world.players[source]
        amount *= player.affinity * (1.2 if player.buffed_ms > world.t_ms else 1.0)
    if slot < HEROES:
        other = world.players[slot]
        amount *= 600 / (600 + other.defence)
        if source < HEROES:
            amount *= np.exp(roster.COUNTER_EFFECT * roster.COUNTER[world.players[source].hero - 1, other.hero - 1])
            world.players[source].damage += amount
            other.damage_taken += amount
            other.hit_ms[source] = world.t_ms
    elif victim.kind in (TOWER, CRYSTAL):
        escorted = nearest(world, minions_of(1 - victim.team), victim, ESCORT_RANGE) != NOBODY
        amount *= (1.0 if escorted else 0.2) * (1.0 + (world.t_ms / 540_000) ** 4)  # so that no siege lasts for ever
    victim.harm += amount
    if uniform(world) * victim.harm <= amount:  # of one tick's blows, each has a chance of the credit by its size
        victim.attacker = source


@njit
def fall(world: Record, slot: int) -> None:
    """A unit's health has run out."""
    unit = world.units[slot]
    unit.hp, unit.fell_ms = 0, world.t_ms
    team = 1 - unit.team if unit.team != NOBODY else world.units[unit.attacker].team
    world.eventful |= unit.kind != MINION
    if unit.kind == HERO:
        _slay(world, slot, team)
    elif unit.kind == MINION:
        _share(world, unit, team, 60, 60)
    elif unit.kind == TOWER:
        for hero in range(*heroes_of(team)):
            world.players[hero].gold += 100
    elif unit.kind == CRYSTAL:
        world.winner, world.over = NOBODY if world.over else team, True
    elif DRAGONS_AT <= slot < MINIONS_AT:
        unit.due_ms = world.t_ms + 210_000
        for hero in range(*heroes_of(team)):
            world.players[hero].gold += 100
            world.players[hero].buffed_ms = world.t_ms + BUFF_MS
    else:
        unit.due_ms = world.t_ms + 70_000
        _share(world, unit, team, 95, 100)


@njit
def _slay(world: Record, slot: int, team: int) -> None:
    """The last hero to hurt the victim gets the kill. A team that trails in gold earns more for it."""
    unit, victim = world.units[slot], world.players[slot]
    victim.deaths += 1
    unit.due_ms = world.t_ms + 10_000 + world.t_ms // 17
    killer, latest, deficit, helpers = NOBODY, world.t_ms - ASSIST_MS, 0.0, 0
    for hero in range(*heroes_of(team)):
        deficit += world.players[(hero + TEAM_SIZE) % HEROES].gold - world.players[hero].gold
        helpers += victim.hit_ms[hero] > world.t_ms - ASSIST_MS
        if victim.hit_ms[hero] + (hero == unit.attacker) > latest:
            killer, latest = hero, victim.hit_ms[hero] + (hero == unit.attacker)
    unit.attacker = killer
    bounty = min(max(260 + 0.05 * deficit, 120.0), 600.0)
    for hero in range(*heroes_of(team)):
        if victim.hit_ms[hero] > world.t_ms - ASSIST_MS or hero == killer:
            player = world.players[hero]
            player.kills += hero == killer
            player.assists += hero != killer
            share = bounty * (0.5 * (hero == killer) + 0.5 / max(helpers, 1))
            player.gold += share
            player.xp += share


@njit
def _share(world: Record, fallen: Record, team: int, gold: float, xp: float) -> None:
    """Heroes nearby split the reward, with a bonus for each one more."""
    present = 0
    for hero in range(*heroes_of(team)):
        present += world.units[hero].hp > 0 and gap(world.units[hero], fallen.x, fallen.y) < SHARING_RANGE
    for hero in range(*heroes_of(team)):
        if world.units[hero].hp > 0 and gap(world.units[hero], fallen.x, fallen.y) < SHARING_RANGE:
            world.players[hero].gold += gold * (0.4 + 0.6 / present)
            world.players[hero].xp += xp * (0.4 + 0.6 / present)

"""Everything that no player controls: minions, buildings and monsters, and the fog that hides them."""

import numpy as np
from numba import njit

from kingmaker.arena import slots
from kingmaker.arena.combat import hurt
from kingmaker.arena.slots import HEROES, MINIONS_AT, NOBODY, buildings_of, heroes_of, minions_of
from kingmaker.arena.terrain import BUILDINGS, down_lane, in_bush, walk
from kingmaker.arena.world import Record, gap, nearest
from kingmaker.pipelines.match.ticks import MOVE, RECALL

FIRST_WAVE_MS, WAVE_MS, WAVE_SIZE, WAVE_SPACING_MS = 6000, 24_000, 3, 1000
MINION_SPEED, MINION_NOTICE = 3200.0, 6500.0
BUILDING_RANGE = 8000.0
SIGHT, BUSH_SIGHT = 12_000.0, 4000.0


@njit
def march(world: Record, slot: int) -> None:
    """A minion fights minions, then buildings, then heroes, and else walks down its lane."""
    me, seconds = world.units[slot], world.tick_ms / 1000
    foe = nearest(world, minions_of(1 - me.team), me, MINION_NOTICE)
    if foe == NOBODY:
        foe = nearest(world, buildings_of(1 - me.team), me, BUILDING_RANGE)
    if foe == NOBODY:
        foe = nearest(world, heroes_of(1 - me.team), me, me.attack_range)
    if foe == NOBODY:
        x, y = down_lane(me, me.lane, 4000.0)
        walk(me, x, y, MINION_SPEED * seconds)
    elif gap(me, world.units[foe].x, world.units[foe].y) > me.attack_range:
        walk(me, world.units[foe].x, world.units[foe].y, MINION_SPEED * seconds)
    else:
        hurt(world, slot, foe, me.attack * seconds)


@njit
def guard(world: Record, slot: int) -> None:
    """A building shoots minions, unless an enemy hero in range is attacking a hero."""
    me = world.units[slot]
    foe = nearest(world, heroes_of(1 - me.team), me, me.attack_range)
    if foe == NOBODY or not 0 <= world.players[foe].target < HEROES:
        minion = nearest(world, minions_of(1 - me.team), me, me.attack_range)
        foe = foe if minion == NOBODY else minion
    if foe != NOBODY:
        hurt(world, slot, foe, me.attack * (1 + world.t_ms / 900_000) * world.tick_ms / 1000)


@njit
def lurk(world: Record, slot: int) -> None:
    """A monster bites back at whoever hurt it last, heals when left alone, and returns some time after it dies."""
    me, seconds = world.units[slot], world.tick_ms / 1000
    if me.hp <= 0:
        if me.due_ms <= world.t_ms:
            strength = (1 + world.t_ms / 400_000) * (4.0 if slot >= slots.DRAGONS_AT else 1.0)
            me.hp = me.max_hp = np.rint(1500 * strength)
            me.attack, me.attacker = np.rint(35 * strength), NOBODY
    elif me.attacker != NOBODY:
        foe = world.units[me.attacker]
        if foe.hp > 0 and gap(me, foe.x, foe.y) < me.attack_range:
            hurt(world, slot, np.int64(me.attacker), me.attack * seconds)
        else:
            me.hp = min(me.max_hp, me.hp + 0.05 * seconds * me.max_hp)


@njit
def send_waves(world: Record) -> None:
    """Minions leave each crystal one by one. They grow with time, and with each enemy building that has fallen."""
    since = (world.t_ms - FIRST_WAVE_MS) % WAVE_MS
    if world.t_ms < FIRST_WAVE_MS or since >= WAVE_SIZE * WAVE_SPACING_MS or since % WAVE_SPACING_MS >= world.tick_ms:
        return
    for first in range(MINIONS_AT, slots.PROJECTILES_AT, slots.LANE_MINIONS):
        strength = 1 + world.t_ms / 600_000
        for slot in range(*buildings_of(1 - world.units[first].team)):
            strength *= 1.0 if world.units[slot].hp > 0 else 1.06
        for slot in range(first, first + slots.LANE_MINIONS):
            me = world.units[slot]
            if me.hp <= 0 and me.fell_ms < world.t_ms:
                me.hp = me.max_hp = np.rint(1000 * strength)
                me.attack = np.rint(45 * strength)
                crystal = buildings_of(me.team)[1] - 1 - slots.BUILDINGS_AT
                me.x, me.y = me.next_x, me.next_y = BUILDINGS[crystal, 0], BUILDINGS[crystal, 1]
                break


@njit
def look(world: Record) -> None:
    """Sets which heroes, minions and skills the other team sees. Buildings, monsters and the dead are always shown."""
    for slot in range(slots.SLOTS):
        me = world.units[slot]
        if me.hp <= 0 or slots.BUILDINGS_AT <= slot < MINIONS_AT:
            me.visible = True
            continue
        quiet = slot < HEROES and not MOVE < world.players[slot].action < RECALL
        sight = BUSH_SIGHT if quiet and in_bush(me) else SIGHT
        me.visible = (
            _watched(world, heroes_of(1 - me.team), me, sight)
            or _watched(world, minions_of(1 - me.team), me, min(sight, BUILDING_RANGE))
            or _watched(world, buildings_of(1 - me.team), me, sight)
        )


@njit
def _watched(world: Record, span: tuple[int, int], me: Record, sight: float) -> bool:
    for slot in range(span[0], span[1]):
        unit = world.units[slot]
        if unit.hp > 0 and (unit.x - me.x) * (unit.x - me.x) + (unit.y - me.y) * (unit.y - me.y) < sight * sight:
            return True
    return False

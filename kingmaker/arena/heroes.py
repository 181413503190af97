"""What heroes do: carrying out their orders, their skills in flight, and growing stronger."""

import numpy as np
from numba import njit

from kingmaker.arena import roster
from kingmaker.arena.combat import hurt
from kingmaker.arena.slots import BUILDINGS_AT, HEROES, MONSTERS_AT, NOBODY, PROJECTILES_AT
from kingmaker.arena.terrain import EDGE, FOUNTAIN, FOUNTAIN_RANGE, facing, walk
from kingmaker.arena.world import BLAST, BOLT, STRIKE, Record, gap
from kingmaker.pipelines.match.ticks import ATTACK, HEAL, MOVE, NONE, RECALL, SKILL1, SKILL3, SKILL4, SUMMONER

COOLDOWN_MS = np.array([0, 0, 0, 6000, 9000, 24_000, 0, 75_000, 60_000, 0])  # by action
SKILL_DAMAGE = np.array([1.8, 2.2, 3.6])  # by slot, in seconds of plain attacks; the third also stuns
SKILL_RANGE = 8000.0
BOLT_SPEED, BOLT_RADIUS, BLAST_RADIUS = 10_000.0, 1800.0, 3000.0
FLIGHT_MS, STUN_MS, SPRINT_MS, RECALL_MS = 1000, 1000, 6000, 6000
FULL_EQUIPMENT, TOP_LEVEL = 10_000.0, 15


@njit
def skill_type(player: Record, action: int) -> int:
    return roster.SKILLS[player.hero - 1, action - SKILL1] if SKILL1 <= action <= SKILL3 else NOBODY


@njit
def _locks_on(player: Record) -> bool:
    """Whether the order needs a target, and walks into range of it."""
    return player.action == ATTACK or skill_type(player, player.action) == STRIKE


@njit
def check_order(world: Record, hero: int) -> None:
    """An illegal order becomes none."""
    me, player = world.units[hero], world.players[hero]
    player.stunned = player.stunned_ms > world.t_ms
    legal = player.action != SKILL4 and player.ready_ms[player.action] <= world.t_ms
    target = world.units[player.target]
    hostile = 0 <= player.target < PROJECTILES_AT and target.hp > 0 and target.visible and target.team != me.team
    if not (hostile and ATTACK <= player.action <= SKILL3):
        player.target = NOBODY
    legal &= player.target != NOBODY or not _locks_on(player)
    if not legal or me.hp <= 0:
        player.action, player.target = NONE, NOBODY
    # Orders have whole degrees and whole coordinates, as an engine's do.
    player.degree = np.rint(np.degrees(np.arctan2(player.aim_y - me.y, player.aim_x - me.x)))
    if player.action == MOVE or skill_type(player, player.action) == BOLT:
        player.aim_x = me.x + SKILL_RANGE * np.cos(np.radians(np.float64(player.degree)))
        player.aim_y = me.y + SKILL_RANGE * np.sin(np.radians(np.float64(player.degree)))
    reach = min(1.0, SKILL_RANGE / max(gap(me, player.aim_x, player.aim_y), 1.0))
    player.aim_x = np.rint(me.x + reach * (player.aim_x - me.x))
    player.aim_y = np.rint(me.y + reach * (player.aim_y - me.y))


@njit
def obey(world: Record, hero: int) -> None:
    """An order lasts one tick, so a recall has to be held until it completes. A stunned hero does nothing."""
    me, player = world.units[hero], world.players[hero]
    action, seconds = player.action, world.tick_ms / 1000
    if player.stunned:
        return
    stride = player.move_speed * seconds
    player.recall_ms = player.recall_ms + world.tick_ms if action == RECALL else 0
    if _locks_on(player):
        target = world.units[player.target]
        short = gap(me, target.x, target.y) - (me.attack_range if action == ATTACK else SKILL_RANGE)
        if short > 0:
            walk(me, target.x, target.y, min(stride, short + 500))
        if short > stride:
            return
    player.ready_ms[action] = world.t_ms + COOLDOWN_MS[action]
    kind = skill_type(player, action)
    if action == MOVE:
        walk(me, player.aim_x, player.aim_y, stride)
    elif action == ATTACK:
        hurt(world, hero, np.int64(player.target), me.attack * seconds)
    elif kind == STRIKE:
        _land(world, hero, np.int64(action), np.int64(player.target))
    elif kind != NOBODY:
        shot = world.units[PROJECTILES_AT + 2 * hero + kind]
        shot.hp, shot.due_ms, shot.lane = 1, world.t_ms + FLIGHT_MS, action
        shot.x, shot.y = (me.x, me.y) if kind == BOLT else (player.aim_x, player.aim_y)
        shot.next_x, shot.next_y = shot.x, shot.y
        if kind == BOLT:
            player.flight[0] = (player.aim_x - me.x) / SKILL_RANGE
            player.flight[1] = (player.aim_y - me.y) / SKILL_RANGE
    elif action == SUMMONER:
        player.sprint_ms = world.t_ms + SPRINT_MS
    elif action == HEAL:
        me.hp = min(me.max_hp, me.hp + 0.15 * me.max_hp)
    elif player.recall_ms >= RECALL_MS:
        me.next_x = me.next_y = np.rint(FOUNTAIN * facing(me.team))
        player.recall_ms = 0


@njit
def fly(world: Record, slot: int) -> None:
    """A bolt stops at the first enemy hero on its path. A blast hits every creature in its circle, after a delay."""
    shot = world.units[slot]
    hero, kind = divmod(slot - PROJECTILES_AT, 2)
    action, spent = np.int64(shot.lane), world.t_ms + world.tick_ms >= shot.due_ms
    dx, dy = world.players[hero].flight[0], world.players[hero].flight[1]
    length = BOLT_SPEED * world.tick_ms / 1000 if kind == BOLT else 0.0
    for other in range(HEROES if kind == BOLT else PROJECTILES_AT * spent):
        unit = world.units[other]
        if unit.hp > 0 and unit.team != shot.team and not BUILDINGS_AT <= other < MONSTERS_AT:
            along = min(max((unit.x - shot.x) * dx + (unit.y - shot.y) * dy, 0.0), length)
            if gap(unit, shot.x + along * dx, shot.y + along * dy) < (BLAST_RADIUS if kind == BLAST else BOLT_RADIUS):
                _land(world, hero, action, other)
                if kind == BOLT:
                    spent = True
                    break
    shot.next_x = np.rint(min(max(shot.x + length * dx, -EDGE), EDGE))
    shot.next_y = np.rint(min(max(shot.y + length * dy, -EDGE), EDGE))
    shot.hp = not spent


@njit
def _land(world: Record, hero: int, action: int, slot: int) -> None:
    power = roster.POWER[world.players[hero].hero - 1]
    hurt(world, hero, slot, world.units[hero].attack * power * SKILL_DAMAGE[action - SKILL1])
    if action == SKILL3 and slot < HEROES:
        world.players[slot].stunned_ms = world.t_ms + world.tick_ms + STUN_MS


@njit
def grow(world: Record, hero: int) -> None:
    """Income, attributes from level and gold, healing, and rising at the fountain."""
    me, player = world.units[hero], world.players[hero]
    index, seconds = player.hero - 1, world.tick_ms / 1000
    if world.t_ms:
        player.gold += 5 * seconds
        player.xp += 4 * seconds
    player.level = min(1 + int((player.xp / 160) ** 0.7), TOP_LEVEL)
    equipment = min(player.gold / FULL_EQUIPMENT, 1.0)
    curve = 1 + 0.25 * roster.LATENESS[index] * (equipment - 0.6)
    me.attack = np.rint(roster.ATTACK[index] * curve * (1 + 0.06 * (player.level - 1) + 2.2 * equipment))
    player.defence = np.rint(roster.DEFENCE[index] * (1 + equipment))
    player.move_speed = np.rint(roster.SPEED[index] * (1.35 if player.sprint_ms > world.t_ms else 1.0))
    before, me.max_hp = me.max_hp, np.rint(roster.HP[index] * (1 + 0.06 * (player.level - 1)))
    home = np.rint(FOUNTAIN * facing(me.team))
    if me.hp > 0:
        healing = 0.35 if gap(me, home, home) < FOUNTAIN_RANGE else 0.003
        me.hp = min(me.max_hp, me.hp + me.max_hp - before + healing * seconds * me.max_hp)
    elif me.due_ms <= world.t_ms:
        me.hp = me.max_hp
        me.x = me.y = me.next_x = me.next_y = home

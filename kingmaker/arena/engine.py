"""The tick: its order of events, and the compiled entry points that run it."""

from typing import Any

from numba import njit

from kingmaker.arena.combat import fall
from kingmaker.arena.creatures import guard, look, lurk, march, send_waves
from kingmaker.arena.heroes import check_order, fly, grow, obey
from kingmaker.arena.scripted import decide
from kingmaker.arena.slots import HEROES, MINIONS_AT, MONSTERS_AT, NOBODY, PROJECTILES_AT, SLOTS
from kingmaker.arena.world import Record
from kingmaker.pipelines import games
from kingmaker.pipelines.base.package import source_digest
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import NONE

LIMIT_MS = 1_800_000  # a match still running then is a draw


@njit
def _take_orders(world: Record) -> None:
    for hero in range(HEROES):
        if world.players[hero].scripted and world.units[hero].hp > 0:
            decide(world, hero)
        check_order(world, hero)


@njit
def _resolve(world: Record) -> None:
    """Everyone acts on the same state; then time passes and the effects apply together."""
    for slot in range(SLOTS):
        if MONSTERS_AT <= slot < MINIONS_AT:
            lurk(world, slot)
        elif world.units[slot].hp <= 0:
            continue
        elif slot < HEROES:
            obey(world, slot)
        elif slot < MONSTERS_AT:
            guard(world, slot)
        elif slot < PROJECTILES_AT:
            march(world, slot)
        else:
            fly(world, slot)
    world.t_ms += world.tick_ms
    world.eventful = False
    for slot in range(SLOTS):
        unit = world.units[slot]
        unit.x, unit.y = unit.next_x, unit.next_y
        if unit.harm > 0:
            unit.hp -= unit.harm
            unit.harm = 0
            if slot < HEROES:
                world.players[slot].recall_ms = 0
            if unit.hp <= 0:
                fall(world, slot)
    world.over |= world.t_ms >= LIMIT_MS
    send_waves(world)
    _refresh(world)


@njit
def _refresh(world: Record) -> None:
    for hero in range(HEROES):
        grow(world, hero)
    look(world)
    for hero in range(HEROES):
        world.players[hero].action, world.players[hero].target = NONE, NOBODY


def _compiled() -> Any:
    version = int(source_digest(__package__, games.__name__)[:14], 16)

    @njit(cache=True, nogil=True)
    def advance(worlds: Array, ticks: int, every_ms: int, trace: Array) -> int:
        """Runs each unfinished world for up to `ticks` ticks; with none, it readies a new world for its first.

        `trace` receives, orders included, each state at a multiple of `every_ms` or in which something fell, as long
        as it has room. Returns how many it received.
        """
        kept = 0 * version
        for index in range(len(worlds)):
            world = worlds[index]
            if ticks == 0:
                _refresh(world)
            for _ in range(ticks):
                if world.over:
                    break
                _take_orders(world)
                if kept < len(trace) and (world.eventful or world.t_ms % every_ms == 0):
                    trace[kept] = world
                    kept += 1
                _resolve(world)
        return kept

    return advance


advance = _compiled()

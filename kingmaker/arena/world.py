"""The whole state of one match, as a NumPy record. An array of them is a batch of matches, or one match over time."""

from typing import Any

import numpy as np
from numba import njit

from kingmaker.arena.slots import HEROES, NOBODY, SLOTS
from kingmaker.pipelines.match.ticks import RECALL

Record = Any  # Numba reads a record's fields as attributes

BOLT, BLAST, STRIKE = range(3)  # skills aimed by direction, by position and at a target


def _fields(**names_by_type: str) -> list[tuple[Any, ...]]:
    return [(name, kind) for kind, names in names_by_type.items() for name in names.split()]


# `harm` and the `next` place gather a tick's effects, so that no unit gains by acting first. `visible` is to the enemy.
UNIT = np.dtype(
    _fields(
        float32="x y next_x next_y hp max_hp harm attack attack_range",
        int32="fell_ms due_ms",
        int8="kind team lane attacker",
        bool="visible",
    ),
    align=True,
)
PLAYER = np.dtype(
    [
        *_fields(
            float32="skill daring affinity gold xp defence move_speed damage damage_taken aim_x aim_y",
            int32="stunned_ms sprint_ms buffed_ms recall_ms grouped_ms",
            int16="hero level kills deaths assists degree",
            int8="action target",
            bool="scripted stunned",
        ),
        ("ready_ms", np.int32, (RECALL + 1,)),  # when each action can next be taken
        ("hit_ms", np.int32, (HEROES,)),  # when each hero last hurt this one
        ("flight", np.float32, (2,)),  # the direction of its bolt
    ],
    align=True,
)
WORLD = np.dtype(
    [
        *_fields(uint64="random", int32="t_ms tick_ms", int8="winner", bool="over eventful"),
        ("units", UNIT, (SLOTS,)),
        ("players", PLAYER, (HEROES,)),
    ],
    align=True,
)


@njit
def uniform(world: Record) -> float:
    """A number in [0, 1) from the match's own stream (Knuth's 64-bit linear congruential generator)."""
    world.random = world.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (world.random >> np.uint64(11)) / 2.0**53


@njit
def normal(world: Record) -> float:
    """Bell-shaped, with mean 0 and standard deviation 1."""
    return 2.0 * (uniform(world) + uniform(world) + uniform(world) - 1.5)


@njit
def gap(unit: Record, x: float, y: float) -> float:
    return np.sqrt((unit.x - x) * (unit.x - x) + (unit.y - y) * (unit.y - y))


@njit
def nearest(world: Record, slots: tuple[int, int], me: Record, within: float) -> int:
    """The closest living unit in `slots` that `me`'s team sees, or NOBODY."""
    found, best = NOBODY, within * within
    for slot in range(slots[0], slots[1]):
        unit = world.units[slot]
        if unit.hp > 0 and (unit.visible or unit.team == me.team):
            squared = (unit.x - me.x) * (unit.x - me.x) + (unit.y - me.y) * (unit.y - me.y)
            if squared < best:
                found, best = slot, squared
    return found

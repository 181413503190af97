"""Numbers, places and ages as an observation holds them."""

import math
from typing import Any

from numba import njit

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.samples.layout import SCALE, VIEW

# Python never calls these, so they need no wrappers, which take as long to compile as they do.
kernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@kernel
def put(row: Array, at: int, values: Any) -> int:
    for index, value in enumerate(values):
        row[at + index] = 0 if math.isnan(value) else math.floor(min(max(value, -31.0), 31.0) * SCALE + 0.5)
    return at + len(values)


@kernel
def turned(place: complex, mirror: int) -> complex:
    """`mirror` is 0 for blue, 1 through the centre, 2 in the river and 3 across x."""
    if mirror == 3:
        return complex(-place.real, place.imag)
    return complex(-place.imag, -place.real) if mirror == 2 else place * (1.0 - 2 * mirror)


@kernel
def length_of(step: complex) -> float:
    return math.sqrt(step.real**2 + step.imag**2)


@kernel
def log_age(ms: int) -> float:
    """From 0 for just now to about 2.4 for five minutes or more."""
    return math.log(1 + min(ms, 300_000) / 250) / 3


@kernel
def speed_of(step: complex, ms: int) -> complex:
    """About 1 for a walk, and at most 3."""
    speed = step * (20_000 / max(ms, 1))
    return speed / max(length_of(speed) / 3, 1)


@kernel
def put_body(row: Array, offset: complex, reach: float, hp: float, health: float, last_target: bool) -> int:
    length = length_of(offset)
    towards, distance = offset / max(length, 1e-9), min(length / VIEW, 1.5) * 2
    margin = (reach - length) / VIEW * 20
    return put(row, 0, (
        1.0, towards.real * distance, towards.imag * distance, towards.real, towards.imag, distance, length,
        2 * math.exp(-4 * length / VIEW), margin / (1 + abs(margin)), 2.0 * health, math.log(1 + hp / 300) / 1.5,
        1.0 * last_target,
    ))  # fmt: skip


@kernel
def draw(units: Array, at: int, plane: int, place: complex, value: float) -> None:
    units[at, 0] = plane
    put(units[at], 1, (place.real, place.imag, value))


@kernel
def insert_sorted(keys: Array, items: Array, count: int, key: float, item: int) -> None:
    while count and keys[count - 1] > key:
        keys[count], items[count] = keys[count - 1], items[count - 1]
        count -= 1
    keys[count], items[count] = key, item

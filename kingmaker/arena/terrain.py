"""The map: where things stand, how the lanes run, and walking among the walls."""

import numpy as np
from numba import njit

from kingmaker.arena.world import Record, gap
from kingmaker.pipelines.games import arena, hok

GRID = hok.CAMP_GRID
EDGE = 53 * GRID
FOUNTAIN = -50 * GRID  # both of blue's coordinates
FOUNTAIN_RANGE = 7000.0
BUSHES = np.array(arena.GAME.bushes, np.float32)
WALLS = np.array(arena.GAME.walls, np.float32)


def _both_sides(*places: tuple[float, float]) -> np.ndarray:
    return np.round(np.concatenate([np.array(places), -np.array(places)]) * GRID)


BUILDINGS = _both_sides(*(place for lane in hok.LANES.values() for place in lane), hok.CRYSTAL)
MONSTERS = np.concatenate([_both_sides((-29, -3), (-35, 11), (-3, -29), (11, -35)), _both_sides((-17, 17))])


@njit
def facing(team: int) -> float:
    """The sign that turns blue's coordinates into this team's."""
    return 1.0 - 2.0 * team


@njit
def down_lane(unit: Record, lane: int, ahead: float) -> tuple[float, float]:
    """The point of a lane `ahead` further on than the unit. Lanes are -1, 0 and 1, from the unit's right to its left.

    A lane is a curve of `across` (y - x) over `along` (x + y), on Camp's grid.
    """
    sign = facing(unit.team)
    along = min(max((sign * (unit.x + unit.y) + ahead) / GRID, -84.0), 84.0)
    across = lane * min(90.0, 100.0 - abs(along), 3.0 * (84.0 - abs(along)))
    return sign * GRID * (along - across) / 2, sign * GRID * (along + across) / 2


@njit
def walk(unit: Record, x: float, y: float, stride: float) -> None:
    """Sets the unit's next place, up to `stride` towards (x, y), sliding round a wall in the way."""
    distance = gap(unit, x, y)
    if distance < 1:
        return
    stride = min(stride, distance)
    dx, dy = (x - unit.x) / distance, (y - unit.y) / distance
    for wall in range(len(WALLS)):
        to_x, to_y, radius = WALLS[wall, 0] - unit.x, WALLS[wall, 1] - unit.y, WALLS[wall, 2]
        if (to_x - stride * dx) ** 2 + (to_y - stride * dy) ** 2 < radius * radius:
            turn = (1.0 if to_x * dy - to_y * dx >= 0 else -1.0) / np.sqrt(to_x * to_x + to_y * to_y)
            dx, dy = -to_y * turn, to_x * turn
            break
    unit.next_x = np.rint(min(max(unit.x + stride * dx, -EDGE), EDGE))
    unit.next_y = np.rint(min(max(unit.y + stride * dy, -EDGE), EDGE))


@njit
def in_bush(unit: Record) -> bool:
    inside = False
    for bush in range(len(BUSHES)):
        inside |= gap(unit, BUSHES[bush, 0], BUSHES[bush, 1]) < BUSHES[bush, 2]
    return inside

"""Where each unit lies in a world."""

from numba import njit

# Each unit has a fixed slot; its id in a dump is the slot plus one. Within a kind, blue's come first.
TEAM_SIZE, LANES, LANE_MINIONS = 5, 3, 8
HEROES = 2 * TEAM_SIZE
BUILDINGS_AT, MONSTERS_AT, DRAGONS_AT, MINIONS_AT = 10, 30, 38, 40
PROJECTILES_AT = MINIONS_AT + 2 * LANES * LANE_MINIONS
SLOTS = PROJECTILES_AT + 2 * HEROES  # a bolt and a blast for each hero
NOBODY = -1


@njit
def block(start: int, stop: int, team: int) -> tuple[int, int]:
    """One team's half of a kind's slots."""
    half = (stop - start) // 2
    return start + team * half, start + team * half + half


@njit
def heroes_of(team: int) -> tuple[int, int]:
    return block(0, HEROES, team)


@njit
def buildings_of(team: int) -> tuple[int, int]:
    return block(BUILDINGS_AT, MONSTERS_AT, team)


@njit
def minions_of(team: int) -> tuple[int, int]:
    return block(MINIONS_AT, PROJECTILES_AT, team)

"""New matches: the draft, the players' skill and the starting state, all from a seed."""

from collections.abc import Sequence

import numpy as np

from kingmaker.arena import roster, slots, terrain
from kingmaker.arena.config import SKILL_RANGES
from kingmaker.arena.creatures import BUILDING_RANGE
from kingmaker.arena.engine import LIMIT_MS, advance
from kingmaker.arena.slots import BUILDINGS_AT, HEROES, MINIONS_AT, MONSTERS_AT, NOBODY, TEAM_SIZE
from kingmaker.arena.world import WORLD
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import CRYSTAL, HERO, MINION, MONSTER, PROJECTILE, TOWER

Sides = tuple[str | None, str | None]  # blue's and red's level of scripted play; None where orders come from outside


def new_worlds(seeds: Sequence[int], sides: Sequence[Sides], tick_ms: int) -> Array:
    """A seed gives the same draft whoever plays it."""
    worlds = np.repeat(_empty_world(), len(seeds))
    worlds["tick_ms"] = tick_ms
    for world, seed, levels in zip(worlds, seeds, sides, strict=True):
        random, players = np.random.default_rng(seed), world["players"]
        world["random"] = random.integers(2**63)
        # Each side has one hero of each role, and no hero plays twice.
        picks = random.permuted(np.arange(roster.COUNT).reshape(TEAM_SIZE, -1), axis=1)[:, :2].T
        low, high = np.repeat([SKILL_RANGES[level or "expert"] for level in levels], TEAM_SIZE, axis=0).T
        players["hero"] = picks.ravel() + 1
        players["scripted"] = np.repeat([level is not None for level in levels], TEAM_SIZE)
        players["grouped_ms"] = np.repeat([LIMIT_MS * (level == "rush") for level in levels], TEAM_SIZE)
        players["skill"] = random.uniform(low, high)
        players["daring"] = random.normal(0, 0.25, HEROES)
        fit = roster.SYNERGY[picks[:, :, None], picks[:, None, :]].sum(axis=2) - 1
        players["affinity"] = np.exp(roster.SYNERGY_EFFECT * fit.ravel())
        world["units"]["attack_range"][:HEROES] = roster.RANGE[picks.ravel()]
    advance(worlds, 0, 1, worlds[:0])
    return worlds


def _empty_world() -> Array:
    worlds = np.zeros(1, WORLD)
    worlds["winner"] = NOBODY
    units, players = worlds[0]["units"], worlds[0]["players"]
    units["fell_ms"] = units["attacker"] = players["target"] = NOBODY
    players["gold"], players["hit_ms"] = 300, -(10**6)
    starts = (0, BUILDINGS_AT, MONSTERS_AT, MINIONS_AT, slots.PROJECTILES_AT, slots.SLOTS)
    for kind, start, stop in zip((HERO, TOWER, MONSTER, MINION, PROJECTILE), starts[:-1], starts[1:], strict=True):
        units["kind"][start:stop] = kind
        units["team"][start:stop] = NOBODY if kind == MONSTER else np.repeat([0, 1], (stop - start) // 2)

    fixed = units[BUILDINGS_AT:MINIONS_AT]
    fixed["x"], fixed["y"] = fixed["next_x"], fixed["next_y"] = np.concatenate([terrain.BUILDINGS, terrain.MONSTERS]).T
    buildings = units[BUILDINGS_AT:MONSTERS_AT].reshape(2, -1)
    buildings["kind"][:, -1] = CRYSTAL
    buildings["hp"] = buildings["max_hp"] = [5500, 7500, 9000] * slots.LANES + [16_000]
    buildings["attack"], buildings["attack_range"] = 420, BUILDING_RANGE
    units["attack_range"][MONSTERS_AT:MINIONS_AT] = 9000
    units["due_ms"][MONSTERS_AT : slots.DRAGONS_AT], units["due_ms"][slots.DRAGONS_AT : MINIONS_AT] = 10_000, 240_000
    minions = units[MINIONS_AT : slots.PROJECTILES_AT]
    minions["lane"], minions["attack_range"] = np.tile(np.repeat([-1, 0, 1], slots.LANE_MINIONS), 2), 4000
    units["max_hp"][slots.PROJECTILES_AT :] = 1
    return worlds

"""The simulator's states as the ticks, events and box scores of a `Match`."""

from typing import Any

import numpy as np

from kingmaker.arena import roster
from kingmaker.arena.slots import BUILDINGS_AT, DRAGONS_AT, HEROES, MINIONS_AT, MONSTERS_AT, NOBODY, TEAM_SIZE
from kingmaker.arena.world import BLAST, BOLT
from kingmaker.pipelines.games.arena import GAME, ROLES
from kingmaker.pipelines.match import box_scores
from kingmaker.pipelines.match.model import Array, Event, Match, Player, Ticks
from kingmaker.pipelines.match.ticks import ACTIONS, AIM_KINDS, COOLDOWNS, HERO, PROJECTILE, SKILL1, SKILL4, TOWER

WAITS_FOR = {name: action for action, name in enumerate(COOLDOWNS, SKILL1) if action != SKILL4}
BOX_SCORE = ("kills", "deaths", "assists", "gold", "damage", "damage_taken")
RANKS = 10

DIRECTION, POSITION = range(len(AIM_KINDS))
AIM_KIND = np.full((roster.COUNT, len(ACTIONS)), -1, np.int8)  # by hero and action
AIM_KIND[:, SKILL1:SKILL4][roster.SKILLS == BOLT] = DIRECTION
AIM_KIND[:, SKILL1:SKILL4][roster.SKILLS == BLAST] = POSITION


def rows(states: Array, orders: bool) -> tuple[Array, Ticks]:
    """Each row's state, by index, and the rows: every hero, every living unit, and a building as it falls."""
    units, players, now = states["units"], states["players"], states["t_ms"][:, None]
    listed = (units["hp"] > 0) | (units["kind"] == HERO)
    listed[:, BUILDINGS_AT:MONSTERS_AT] |= units["fell_ms"][:, BUILDINGS_AT:MONSTERS_AT] == now
    state, slot = np.nonzero(listed)
    ticks = {name: units[name][listed] for name in ("kind", "team", "x", "y", "hp", "max_hp")}
    ticks |= {"t_ms": states["t_ms"][state], "unit": slot.astype(np.int32) + 1, "hp": np.ceil(ticks["hp"])}
    ticks["seen"] = np.where(units["visible"][listed], 3, ticks["team"] + 1).astype(np.int8)
    for name in ("hp", "max_hp"):
        ticks[name][ticks["kind"] == PROJECTILE] = 0

    measures = {name: players[name] for name in ("level", "kills", "deaths", "defence", "move_speed")}
    measures |= {name: units[name][:, :HEROES] for name in ("attack", "attack_range")}
    measures |= {name: np.maximum(players["ready_ms"][..., action] - now, 0) for name, action in WAITS_FOR.items()}
    measures |= {"gold": np.floor(players["gold"]), "buffs": players["buffed_ms"] > now}
    of_heroes = {name: values.astype(np.float32) for name, values in measures.items()}
    if orders:
        action, target = players["action"], players["target"].astype(np.int32)
        aim_kind = AIM_KIND[players["hero"] - 1, action]
        of_heroes |= {name: np.where(aim_kind < 0, np.float32("nan"), players[name]) for name in ("aim_x", "aim_y")}
        of_heroes |= {"aim_kind": aim_kind, "target": np.where(target < 0, -1, target + 1)}
        of_heroes["action"] = np.where(states["over"][:, None], np.int8(-1), action)
        of_heroes["target_kind"] = np.where(target < 0, np.int8(-1), units["kind"][0][target])
    hero_rows = np.flatnonzero(slot < HEROES)
    for name, values in of_heroes.items():
        ticks[name] = np.full(len(slot), np.nan if values.dtype.kind == "f" else -1, values.dtype)
        ticks[name][hero_rows] = values.ravel()
    return state, ticks


def events(states: Array) -> list[Event]:
    """`states` must include each one in which something fell."""
    found = []
    for index, slot in np.argwhere(states["units"]["fell_ms"][:, :MINIONS_AT] == states["t_ms"][:, None]).tolist():
        unit, t_ms = states["units"][index, slot], int(states["t_ms"][index])
        attacker = int(unit["attacker"])
        if unit["kind"] == HERO and attacker == NOBODY:
            found.append(Event(t_ms, "kill", None, victim=slot + 1))
        elif unit["kind"] == HERO:
            found.append(Event(t_ms, "kill", attacker // TEAM_SIZE, killer=attacker + 1, victim=slot + 1))
        elif unit["kind"] == TOWER:
            found.append(Event(t_ms, "tower", 1 - int(unit["team"])))
        elif slot >= DRAGONS_AT:
            found.append(Event(t_ms, "objective", attacker // TEAM_SIZE, "dragon"))
    return found


def result(final: Array, match_id: str) -> Match:
    """The line-up, winner and box scores of one finished world. The rating is the published formula's."""
    match = Match(
        game=GAME.name,
        match_id=match_id,
        source="arena",
        winner=None if final["winner"] == NOBODY else int(final["winner"]),
        duration_ms=int(final["t_ms"]),
        players=[_player(slot, player) for slot, player in enumerate(final["players"])],
    )
    intercept, *weights = box_scores.PUBLISHED
    ratings = intercept + np.nan_to_num(box_scores.indicators([match])) @ weights
    for player, rating in zip(match.players, ratings.tolist(), strict=True):
        player.rating = round(rating, 2)
    return match


def _player(slot: int, player: Array) -> Player:
    box_score: dict[str, Any] = {name: int(player[name]) for name in BOX_SCORE}
    return Player(
        unit=slot + 1,
        team=slot // TEAM_SIZE,
        hero=int(player["hero"]),
        role=list(ROLES)[roster.ROLE[player["hero"] - 1]],
        rank=1 + min(int(player["skill"] * RANKS), RANKS - 1) if player["scripted"] else None,
        **box_score,
    )

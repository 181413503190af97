"""A recorded match as a Kaiwu log: the flat dialect, one line a tick, with both camps' views at its top."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from kingmaker.arena import roster
from kingmaker.arena.slots import DRAGONS_AT, HEROES, MINIONS_AT, NOBODY, PROJECTILES_AT, TEAM_SIZE
from kingmaker.arena.world import BLAST, BOLT
from kingmaker.pipelines.base import paths
from kingmaker.pipelines.games.arena import GAME
from kingmaker.pipelines.match import ticks
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ATTACK, CRYSTAL, HERO, MINION, MONSTER, MOVE, NONE, TOWER

Json = dict[str, Any]

SLOT_TYPES = {ticks.SKILL1: 1, ticks.SKILL2: 2, ticks.SKILL3: 3, ticks.HEAL: 5, ticks.SUMMONER: 6, ticks.RECALL: 7}
ACTOR_TYPES = {HERO: (0, 0), MINION: (1, 11), MONSTER: (1, 14), TOWER: (2, 21), CRYSTAL: (2, 24)}
DRAGON_SUB_TYPE = 12
UNSEEN = {"x": 100_000, "y": 0, "z": 100_000}
IDLE = {"real_cmd": [], "attack_target": 0}


def write_log(states: Array, match_id: str, folder: str) -> None:
    filesystem, path = paths.resolve(f"{folder}/{match_id}.jsonl")
    with filesystem.open_output_stream(path, buffer_size=1 << 20) as file:
        for line in lines(states, match_id):
            file.write(line + b"\n")


def lines(states: Array, match_id: str) -> Iterator[bytes]:
    """As in the engine's own logs, a line holds the commands run since the line before."""
    commands: list[Json] = [IDLE] * HEROES
    for state in states:
        t_ms, tick_ms = int(state["t_ms"]), int(state["tick_ms"])
        units, players = _named(state["units"]), _named(state["players"])
        views = {
            str(team): {
                "env_id": match_id,
                "camp": team + 1,
                "frame_state": {"frame_no": t_ms // tick_ms, **_view(team, t_ms, units, players, commands)},
                "win": int(state["winner"] == team),
            }
            for team in range(2)
        }
        line = {"game": GAME.name, "frame_ms": tick_ms, "terminated": bool(state["over"])}
        yield msgspec.json.encode(line | views)
        commands = [
            {"real_cmd": _commands(player), "attack_target": (player["target"] + 1) * (player["action"] == ATTACK)}
            for player in players
        ]


def _named(records: Array) -> list[Json]:
    return [dict(zip(records.dtype.names or (), values, strict=True)) for values in records.tolist()]


def _view(team: int, t_ms: int, units: list[Json], players: list[Json], commands: list[Json]) -> Json:
    others = [
        (slot, unit)
        for slot, unit in enumerate(units[HEROES:], HEROES)
        if (unit["hp"] > 0 or unit["fell_ms"] == t_ms) and (unit["visible"] or unit["team"] == team)
    ]
    return {
        "hero_states": [
            _hero(slot, units[slot], player, t_ms, team) | (commands[slot] if slot // TEAM_SIZE == team else IDLE)
            for slot, player in enumerate(players)
        ],
        "npc_states": [_actor(slot, unit) for slot, unit in others if slot < PROJECTILES_AT],
        "bullets": [_placed(slot, unit) for slot, unit in others if slot >= PROJECTILES_AT],
        "frame_action": {
            "dead_action": [
                {"death": _actor(slot, unit), "killer": _placed(unit["attacker"], units[unit["attacker"]])}
                for slot, unit in others
                if DRAGONS_AT <= slot < MINIONS_AT and unit["fell_ms"] == t_ms
            ]
        },
    }


def _location(x: float, y: float) -> Json:
    return {"x": int(x), "y": 0, "z": int(y)}


def _placed(slot: int, unit: Json) -> Json:
    return {"runtime_id": slot + 1, "camp": unit["team"] + 1, "location": _location(unit["x"], unit["y"])}


def _actor(slot: int, unit: Json) -> Json:
    actor_type, sub_type = ACTOR_TYPES[unit["kind"]]
    return _placed(slot, unit) | {
        "actor_type": actor_type,
        "sub_type": DRAGON_SUB_TYPE if DRAGONS_AT <= slot < MINIONS_AT else sub_type,
        "hp": int(np.ceil(unit["hp"])),
        "max_hp": int(unit["max_hp"]),
        "camp_visible": [unit["visible"] or unit["team"] == team for team in range(2)],
    }


def _hero(slot: int, unit: Json, player: Json, t_ms: int, viewer: int) -> Json:
    own = unit["team"] == viewer
    cooldowns = [
        {"slot_type": slot_type, "level": int(own), "cooldown": max(int(player["ready_ms"][action]) - t_ms, 0) * own}
        for action, slot_type in {ATTACK: 0, **SLOT_TYPES}.items()
    ]
    numbers = {
        "config_id": player["hero"],
        "level": player["level"],
        "money_cnt": player["gold"],
        "kill_cnt": player["kills"],
        "dead_cnt": player["deaths"],
        "assist_cnt": player["assists"],
        "total_hurt_to_hero": player["damage"],
        "total_be_hurt_by_hero": player["damage_taken"],
        "phy_atk": unit["attack"],
        "phy_def": player["defence"],
        "attack_range": unit["attack_range"],
        "mov_spd": player["move_speed"],
    }
    return {
        **_actor(slot, unit),
        **({} if own or unit["visible"] else {"location": UNSEEN}),
        **{name: int(value) for name, value in numbers.items()},
        "skill_state": {"slot_states": cooldowns},
        "buff_state": {"buff_skills": [{"configId": 1}] * (player["buffed_ms"] > t_ms)},
    }


def _commands(player: Json) -> list[Json]:
    action, target, degree = player["action"], player["target"] + 1, -player["degree"]  # Kaiwu's run clockwise
    if action == NONE:
        return [{"command_type": 3}]
    if action == MOVE:
        return [{"command_type": 2, "move_dir": {"degree": degree}}]
    if action == ATTACK:
        return [{"command_type": 4, "attack_common": {"actorID": 0}}]
    skill = {"slotType": SLOT_TYPES[action], "actorID": target}
    kind = roster.SKILLS[player["hero"] - 1, action - ticks.SKILL1] if action <= ticks.SKILL3 else NOBODY
    if kind == BOLT:
        return [{"command_type": 8, "dir_skill": skill | {"degree": degree}}]
    if kind == BLAST:
        return [{"command_type": 9, "pos_skill": skill | {"destPos": _location(player["aim_x"], player["aim_y"])}}]
    return [{"command_type": 7, "obj_skill": skill}]

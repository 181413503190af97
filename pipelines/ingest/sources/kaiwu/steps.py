"""One logged step, with its camps' views merged into a row for each unit."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import cos, nan, radians, sin
from typing import Any

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.sources.record import Wrapped
from kingmaker.pipelines.match import ticks

from .messages import DECODER, Actor, Argument, CampView, Command, FrameState, Hero, Slot
from .spans import State

UNIT_COLUMNS = ("unit", "kind", "team", "x", "y", "hp", "max_hp", "seen")
COMMAND_COLUMNS = ("action", "target", "aim_x", "aim_y", "aim_kind")
HERO_COLUMNS = (
    "level", "gold", "kills", "deaths", "assists", "damage", "damage_taken",
    *ticks.ATTRIBUTES, *ticks.COOLDOWNS, *COMMAND_COLUMNS,
)  # fmt: skip
NO_COMMAND = (-1, -1, nan, nan, -1)

_UNSEEN = 100_000
_AIM_LENGTH = 1000
_UNKNOWN = (nan,) * len(ticks.ATTRIBUTES + ticks.COOLDOWNS)
_UNLEARNED_MS = 60_000  # the cooldown given to a skill not yet learned, where it has no maximum
_TEAMS = {1: 0, 2: 1, "PLAYERCAMP_1": 0, "PLAYERCAMP_2": 1}
_BUILDING = (2, "ACTOR_ORGAN", "ACTOR_TYPE_ORGAN")
_MONSTER = (1, "ACTOR_MONSTER", "ACTOR_TYPE_MONSTER")
_KINDS = {
    **dict.fromkeys((11, "ACTOR_SUB_SOLDIER"), ticks.MINION),
    **dict.fromkeys((21, 22, "ACTOR_SUB_TOWER", "ACTOR_SUB_TOWER_HIGH"), ticks.TOWER),
    **dict.fromkeys((24, "ACTOR_SUB_CRYSTAL"), ticks.CRYSTAL),
}
_TYRANT = (12, "ACTOR_SUB_BAOJUN")
# From slot 5 on, the name's suffix is one less than the integer.
_SLOT_SUFFIXES = ("0", "1", "2", "3", "EX3", "4", "5", "6")
_SLOT_ACTIONS = ("attack", "skill1", "skill2", "skill3", "skill4", "heal", "summoner", "recall")
_SLOTS = {
    slot: ticks.ACTIONS.index(action)
    for number, action in enumerate(_SLOT_ACTIONS)
    for slot in (number, f"SLOT_SKILL_{_SLOT_SUFFIXES[number]}")
}
_COOLDOWNS = {slot: action - ticks.SKILL1 for slot, action in _SLOTS.items() if 0 <= action - ticks.SKILL1 < 6}
_COMMANDS = {
    key: name
    for number, suffix, name in (
        (1, "MovePos", "move"), (2, "MoveDir", "move"), (3, "MoveStop", "none"),
        (4, "AttackCommon", "attack_common"), (5, "AttackToPos", "attack_topos"), (6, "AttackActor", "attack_actor"),
        (7, "ObjSkill", "obj_skill"), (8, "DirSkill", "dir_skill"), (9, "PosSkill", "pos_skill"),
        (13, "ChargeSkill", "charge_skill"),
    )
    for key in (number, f"COMMAND_TYPE_{suffix}")
}  # fmt: skip


@dataclass(slots=True)
class Step:
    frame: int
    game: str
    env_id: str | None
    frame_ms: float | None
    terminated: bool
    winner: int | None
    line_up: dict[int, tuple[int, int]]  # unit: (team, hero)
    heroes: dict[int, tuple[Any, ...]]  # unit: UNIT_COLUMNS, then HERO_COLUMNS
    others: dict[int, tuple[Any, ...]]  # unit: UNIT_COLUMNS
    tyrants: set[int]  # the teams that took one

    @property
    def checksum(self) -> int:
        return zlib.crc32(repr((self.frame, sorted(row[:7] for row in self.heroes.values() if row[7]))).encode())

    @property
    def state(self) -> State:
        rows = [self.heroes[unit] for unit in sorted(self.heroes)]
        return tuple((row[9], row[3], row[4]) for row in rows)

    def with_view(self, other: "Step") -> "Step":
        """This step and the same frame from the other camp, as far as an episode's id and result need them."""
        return replace(
            self,
            terminated=self.terminated or other.terminated,
            winner=other.winner if self.winner is None else self.winner,
            heroes=self.heroes | {unit: row for unit, row in other.heroes.items() if row[7]},
        )


def read(document: bytes, path: str) -> Step:
    decoded = DECODER.decode(document)
    parts = list(_parts(CampView(observation=[*decoded]) if isinstance(decoded, list) else decoded, None))
    views = [(camp, state) for camp, part in parts if (state := part.frame_state or part).hero_states is not None]
    frames = {state.frameNo if state.frame_no is None else state.frame_no for _, state in views}
    if len(frames) != 1 or (frame := frames.pop()) is None:
        raise Wrapped
    env_id, game, frame_ms = (
        next((value for _, part in parts if (value := getattr(part, name)) not in (None, "")), None)
        for name in ("env_id", "game", "frame_ms")
    )
    # A `win` of 0 also stands for a draw, or a game in progress. One beside two views does not say whose it is.
    only_camp = views[0][0] if len(views) == 1 else None
    winners = {only_camp if camp is None else camp for camp, part in parts if part.win == 1} - {None}
    terminated, winner = any(part.terminated for _, part in parts), winners.pop() if len(winners) == 1 else None
    env_id = None if env_id is None else str(env_id)
    step = Step(frame, game or "hok", env_id, frame_ms, terminated, winner, {}, {}, {}, set())
    best: dict[int, tuple[int, Hero]] = {}
    for camp, state in views:
        if len(state.hero_states or ()) + len(state.npc_states) + len(state.bullets) > limits.UNITS_PER_TICK:
            raise Rejected("over_limit", f"a frame has more than {limits.UNITS_PER_TICK} units")
        for hero in state.hero_states or ():
            body = hero.actor_state or hero
            team = _TEAMS.get(body.camp)
            if team is None:
                raise Rejected("bad_line_up", f"hero {body.config_id} is in camp {body.camp!r}, not 1 or 2")
            step.line_up[body.runtime_id] = (team, body.config_id)
            # Only a hero's own camp sees its commands and cooldowns, and always its place.
            placed = body.location is not None and body.location.x < _UNSEEN
            own = 8 * placed + 4 * bool(hero.real_cmd) + 2 * bool(_known_slots(hero)) + (team == camp)
            if own > best.get(body.runtime_id, (-1,))[0]:
                best[body.runtime_id] = (own, hero)
        _add_others(step, state, camp)
    step.heroes = {unit: _hero_row(hero) for unit, (_, hero) in best.items()}
    return step


def _parts(part: CampView, camp: int | None) -> Iterator[tuple[int | None, CampView]]:
    """It and all within it, each with the camp that it names, else the one that its place among the views implies."""
    camp = _TEAMS.get(part.camp or part.player_camp or 0, camp)
    yield camp, part
    listed = part.observation[:2] if isinstance(part.observation, list) else ()
    for place, inner in ((0, part.first), (1, part.second), (camp, part.observation), *enumerate(listed)):
        if isinstance(inner, CampView):
            yield from _parts(inner, place)


def _known_slots(hero: Hero) -> list[Slot]:
    """An enemy's slots all have level 0, which one's own basic attack never has."""
    slots = hero.skill_state.slot_states if hero.skill_state else []
    return [] if slots and slots[0].level == 0 and _SLOTS.get(slots[0].slot_type) == ticks.ATTACK else slots


def _unit_row(actor: Actor, kind: int) -> tuple[Any, ...] | None:
    place, visible = actor.location, actor.camp_visible
    if place is None or place.x >= _UNSEEN:
        return None
    team = _TEAMS.get(actor.camp, -1)
    seen = visible[0] | visible[1] << 1 | team + 1 if visible and len(visible) > 1 else 3
    return actor.runtime_id, kind, team, place.x, place.z, actor.hp, actor.max_hp, seen


def _hero_row(hero: Hero) -> tuple[Any, ...]:
    body = hero.actor_state or hero
    row = _unit_row(body, ticks.HERO)
    cooldowns = [nan] * len(ticks.COOLDOWNS)
    for slot in _known_slots(hero):
        if (index := _COOLDOWNS.get(slot.slot_type)) is not None:
            cooldowns[index] = (slot.cooldown_max or _UNLEARNED_MS) if slot.level == 0 else slot.cooldown
    if hero.actor_state:
        counters = (hero.moneyCnt, hero.killCnt, hero.deadCnt, hero.assistCnt)
        damage = (hero.totalHurtToHero, hero.totalBeHurtByHero)
    else:
        counters = (hero.money_cnt, hero.kill_cnt, hero.dead_cnt, hero.assist_cnt)
        damage = (hero.total_hurt_to_hero, hero.total_be_hurt_by_hero)
    if row is None:  # out of sight, its health and counters stay live, while its speed, mana and buffs read 0
        row = body.runtime_id, ticks.HERO, _TEAMS[body.camp], nan, nan, body.hp, body.max_hp, 0
        return *row, hero.level, *counters, *damage, *_UNKNOWN, *NO_COMMAND
    values, buffs = body.values or hero, body.buff_state or hero.buff_state
    order = NO_COMMAND
    for command in hero.real_cmd:  # of several in one step, a skill outranks an attack, and that a move
        if (other := _command(command, row[3], row[4], body.attack_target))[0] > order[0]:
            order = other
    return (
        *row, hero.level, *counters, *damage,
        values.phy_atk, values.phy_def, values.mgc_atk, values.mgc_def, body.attack_range, values.atk_spd,
        values.mov_spd, values.ep, values.max_ep, len(buffs.buff_skills) if buffs else nan,
        *cooldowns, *order,
    )  # fmt: skip


def _command(command: Command, x: float, y: float, attack_target: int) -> tuple[Any, ...]:
    """COMMAND_COLUMNS. Every sub-message is present and zero-filled, so only the type says which to read."""
    name = _COMMANDS.get(command.command_type)
    if name is None:
        return NO_COMMAND
    if name in ("move", "none"):
        return ticks.ACTIONS.index(name), *NO_COMMAND[1:]
    argument = getattr(command, name) or Argument()
    action = _SLOTS[0] if name.startswith("attack") else _SLOTS.get(argument.slotType, -1)
    target = argument.actorID or (attack_target if name == "attack_common" else 0) or -1
    if name in ("dir_skill", "charge_skill"):
        angle = radians(argument.degree)  # clockwise from +x
        return action, target, x + _AIM_LENGTH * cos(angle), y - _AIM_LENGTH * sin(angle), 0
    if argument.destPos and name == "pos_skill":
        return action, target, argument.destPos.x, argument.destPos.z, 1
    return action, target, *NO_COMMAND[2:]


def _add_others(step: Step, state: FrameState, camp: int | None) -> None:
    others = step.others
    for actor in state.npc_states:
        if actor.runtime_id in others:
            continue
        kind = _KINDS.get(actor.sub_type, ticks.MONSTER if actor.actor_type in _MONSTER else None)
        if kind is not None and (actor.hp > 0 or actor.actor_type in _BUILDING) and (row := _unit_row(actor, kind)):
            others[actor.runtime_id] = row
    for bullet in state.bullets:
        if (row := _unit_row(bullet, ticks.PROJECTILE)) and bullet.runtime_id not in step.line_up:
            before = others.get(bullet.runtime_id)
            if before is None or before[1] == ticks.PROJECTILE:
                seen = (3 if camp is None else 1 << camp) | row[2] + 1 | (before[7] if before else 0)
                others[bullet.runtime_id] = (*row[:7], seen)
    for each in state.frame_action.dead_action if state.frame_action else ():
        if each.death and each.killer and each.death.sub_type in _TYRANT and each.killer.camp in _TEAMS:
            step.tyrants.add(_TEAMS[each.killer.camp])

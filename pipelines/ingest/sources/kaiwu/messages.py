"""The fields of a Kaiwu frame that are decoded, in both dialects: flat with integers, and nested with names."""

from math import nan

import msgspec

from kingmaker.pipelines.ingest.sources.record import Int, Message, Number

Enum = int | str
Flag = bool | int | float | None


class Place(Message):
    x: Number = 0
    z: Number = 0


class Buffs(Message):
    buff_skills: list[Message] = []


class Actor(Message):
    runtime_id: Int = 0
    config_id: Int = 0
    actor_type: Enum = 0
    sub_type: Enum = 0
    camp: Enum = 0
    location: Place | None = None
    hp: Number = 0
    max_hp: Number = 0
    camp_visible: list[bool] | None = None


class Body(Actor):
    """What the nested dialect keeps under `actor_state`, with the attributes one level further down, in `values`."""

    attack_target: Int = 0
    attack_range: Number = nan
    phy_atk: Number = nan
    phy_def: Number = nan
    mgc_atk: Number = nan
    mgc_def: Number = nan
    atk_spd: Number = nan
    mov_spd: Number = nan
    ep: Number = nan
    max_ep: Number = nan
    values: "Body | None" = None
    buff_state: Buffs | None = None


class Slot(Message):
    slot_type: Enum = 0
    level: Number = nan
    cooldown: Number = 0
    cooldown_max: Number = 0


class Skills(Message):
    slot_states: list[Slot] = []


class Argument(Message):
    actorID: Int = 0
    slotType: Enum = 0
    degree: Number = 0
    destPos: Place | None = None


class Command(Message):
    command_type: Enum = 0
    attack_common: Argument | None = None
    attack_topos: Argument | None = None
    attack_actor: Argument | None = None
    obj_skill: Argument | None = None
    dir_skill: Argument | None = None
    pos_skill: Argument | None = None
    charge_skill: Argument | None = None


class Hero(Body):
    actor_state: Body | None = None
    skill_state: Skills | None = None
    real_cmd: list[Command] = []
    level: Number = nan
    money_cnt: Number = nan
    kill_cnt: Number = nan
    dead_cnt: Number = nan
    assist_cnt: Number = nan
    total_hurt_to_hero: Number = nan
    total_be_hurt_by_hero: Number = nan
    moneyCnt: Number = nan
    killCnt: Number = nan
    deadCnt: Number = nan
    assistCnt: Number = nan
    totalHurtToHero: Number = nan
    totalBeHurtByHero: Number = nan


class Death(Message):
    death: Actor | None = None
    killer: Actor | None = None


class FrameAction(Message):
    dead_action: list[Death] = []


class FrameState(Message):
    frame_no: Int | None = None
    frameNo: Int | None = None
    hero_states: list[Hero] | None = None
    npc_states: list[Actor] = []
    bullets: list[Actor] = []
    frame_action: FrameAction | None = None


class CampView(FrameState):
    """A bare state, one camp's view with the state inside, or whatever holds the views."""

    frame_state: FrameState | None = None
    camp: Enum | None = None
    player_camp: Enum | None = None
    first: "CampView | None" = msgspec.field(default=None, name="0")
    second: "CampView | None" = msgspec.field(default=None, name="1")
    observation: "CampView | list[CampView | float | None] | str | None" = None  # in a view, the agent's features
    env_id: str | int | None = None
    win: Flag = None
    terminated: Flag = None
    game: str | None = None
    frame_ms: Number | None = None


DECODER = msgspec.json.Decoder(CampView | list[CampView | None], strict=False)

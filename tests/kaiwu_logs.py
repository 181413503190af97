"""An invented Kaiwu episode, in either dialect, written from the format's description.

Blue's first hero (unit 1) walks, hits a minion, casts, kills red's first (unit 11) and recalls.
Then red's tower falls. Each command appears in the frame after the state from which it was given.
"""

STEPS = 40
_SUB_TYPES = {11: "SOLDIER", 14: "MONSTER", 21: "TOWER", 23: "TOWER_SPRING", 24: "CRYSTAL"}
_SLOTS = ("0", "1", "2", "3", "EX3", "4", "5", "6")
_TYPES = {2: "MoveDir", 4: "AttackCommon", 7: "ObjSkill", 8: "DirSkill", 9: "PosSkill", 11: "BuyEquip"}
_COUNTERS = {"kill_cnt": "killCnt", "dead_cnt": "deadCnt", "money_cnt": "moneyCnt"}


def command(kind, **argument):
    zero = {"actorID": 0, "slotType": 0, "degree": 0, "destPos": {"x": 0, "y": 0, "z": 0}}
    names = {2: "move_dir", 4: "attack_common", 7: "obj_skill", 8: "dir_skill", 9: "pos_skill"}
    return {"command_type": kind, **{name: zero | (argument if key == kind else {}) for key, name in names.items()}}


COMMANDS = {
    **{step: [command(2, degree=-45)] for step in range(1, 6)},
    6: [command(2), command(4), command(11)],
    7: [command(8, slotType=1, degree=-90)],
    8: [command(9, slotType=2, destPos={"x": 700, "y": 0, "z": 800})],
    9: [command(7, slotType=4, actorID=11)],
    10: [command(7, slotType=5, actorID=1)],
    11: [command(7, slotType=6)],
    12: [command(7, slotType=7)],
    20: [command(2)],
}


def _actor(unit, camp, x, z, hp, actor_type=0, sub_type=0, visible=(True, True)):
    fields = {"runtime_id": unit, "config_id": 132 + unit, "actor_type": actor_type, "sub_type": sub_type, "camp": camp}
    return fields | {"location": {"x": x, "y": 48, "z": z}, "hp": hp, "max_hp": 3000, "camp_visible": list(visible)}


def state(step, view, size=1, seed=0):
    """The flat dialect, as camp `view` (1 or 2) sees it. Unit 11 is hidden from blue for the first four steps."""
    heroes = []
    for camp, unit in [(camp, 10 * camp - 9 + seat) for camp in (1, 2) for seat in range(size)]:
        own, hidden = camp == view, unit == 11 and step < 4
        x = 100 * min(step, 5) + seed if unit == 1 else 1000 * unit
        place = (100_000, 100_000) if hidden and not own else (x, 2 * x)
        hero = _actor(unit, camp, *place, 0 if unit == 11 and step >= 10 else 2000, visible=(not hidden, True))
        slots = [{"slot_type": slot, "level": int(own), "cooldown": 100 * slot * own} for slot in range(8)]
        commands = COMMANDS.get(step, []) if unit == 1 else [command(2)]
        hero |= {"skill_state": {"slot_states": slots}, "real_cmd": commands if own else [], "level": 2, "phy_atk": 170}
        hero |= {"attack_target": 50 * (unit == 1 and step == 6)}
        hero |= {"money": 5, "money_cnt": 300 + 10 * step, "buff_state": {"buff_skills": [{"configId": 7}]}}
        heroes.append(hero | {"kill_cnt": int(unit == 1 and step >= 10), "dead_cnt": int(unit == 11 and step >= 10)})
    npcs = [
        _actor(50, 2, 600, 900, 500 if step < 8 else 0, 1, 11),
        _actor(51, 0, 0, 9000, 900, 1, 14),
        _actor(60, 2, 13_000, 13_000, 900 if step < STEPS - 1 else 0, 2, 21),
        _actor(61, 1, -45_000, -45_000, 900, 2, 23),
        _actor(62, 1, -31_000, -31_000, 900, 2, 24),
    ]
    bullets = [{"runtime_id": 90, "camp": 2, "location": {"x": 1, "y": 0, "z": 2}}] if step == 7 else []
    return {"frame_no": 6 * step, "hero_states": heroes, "npc_states": npcs, "bullets": bullets}


def nested(flat):
    """The same state in the nested dialect."""

    def named(value, key=None):
        if isinstance(value, dict):
            return {_COUNTERS.get(k, k): named(v, k) for k, v in value.items() if v != []}
        if isinstance(value, list):
            return [named(each) for each in value]
        return {
            "camp": lambda: f"PLAYERCAMP_{value or 'MID'}",
            "actor_type": lambda: ("ACTOR_HERO", "ACTOR_MONSTER", "ACTOR_ORGAN")[value],
            "sub_type": lambda: f"ACTOR_SUB_{_SUB_TYPES.get(value, 'NONE')}",
            "slot_type": lambda: f"SLOT_SKILL_{_SLOTS[value]}",
            "slotType": lambda: f"SLOT_SKILL_{_SLOTS[value]}",
            "command_type": lambda: f"COMMAND_TYPE_{_TYPES[value]}",
        }.get(key, lambda: value)()

    result = named(flat)
    result["frameNo"] = result.pop("frame_no")
    for hero in result["hero_states"]:
        body = {key: hero.pop(key) for key in (*_actor(0, 0, 0, 0, 0), "buff_state", "attack_target")}
        hero["actor_state"] = body | {"values": {"phy_atk": hero.pop("phy_atk")}}
    return result


def log(dialect=lambda flat: flat, size=1, seed=0):
    """Lines with both camps' views at the top."""
    return [
        {
            "terminated": step == STEPS - 1,
            **{
                str(view - 1): {
                    "env_id": "env",
                    "camp": view,
                    "frame_state": dialect(state(step, view, size, seed)),
                    "win": int(view == 1 and step == STEPS - 1),
                }
                for view in (1, 2)
            },
        }
        for step in range(STEPS)
    ]

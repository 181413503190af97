"""Invented matches in each source's format. Camp's and Kaiwu's are written from descriptions of those formats."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def save(path, document):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = document if path.suffix == ".jsonl" else [document]
    path.write_text("\n".join(json.dumps(line, ensure_ascii=False) for line in lines), "utf-8")
    return path


def riot(number, minutes=12, v5=True):
    """A match and its timeline. The winner earns gold faster, and takes more kills and towers."""
    rng = random.Random(number)
    blue_wins = rng.random() < 0.5
    end_ms = minutes * 60_000 + 20_000
    heroes = rng.sample(range(1, 31), 10)
    gold, kills, deaths, towers = [500] * 10, [0] * 10, [0] * 10, [0, 0]
    frames = []
    for stamp in [0, *(60_000 * minute + 20 * minute for minute in range(1, minutes + 1)), end_ms]:
        events = []
        for moment in sorted(rng.randrange(frames[-1]["timestamp"] + 1, stamp) for _ in range(2)) if frames else ():
            team = int((rng.random() < 0.65) != blue_wins)
            killer, victim = 5 * team + rng.randrange(5), 5 - 5 * team + rng.randrange(5)
            kills[killer] += 1
            deaths[victim] += 1
            events.append(
                {"type": "CHAMPION_KILL", "timestamp": moment, "killerId": killer + 1, "victimId": victim + 1}
            )
            if moment > 300_000 and rng.random() < 0.3:
                towers[team] += 1
                tower = {"buildingType": "TOWER_BUILDING", "teamId": 200 - 100 * team, "killerId": 0}
                events.append({"type": "BUILDING_KILL", "timestamp": moment, **tower})
            if moment > 300_000 and rng.random() < 0.2:
                dragon = {"monsterType": "DRAGON", "killerId": killer + 1}
                events.append({"type": "ELITE_MONSTER_KILL", "timestamp": moment, **dragon})
        if frames:
            gold = [each + rng.randrange(200, 500) + 20 * ((i < 5) == blue_wins) for i, each in enumerate(gold)]
        states = {
            str(i + 1): {
                "participantId": i + 1,
                "totalGold": gold[i],
                "currentGold": gold[i] % 400,
                "xp": gold[i] - 500,
                "level": 1 + gold[i] // 600,
                "minionsKilled": gold[i] // 60,
                "position": {"x": rng.randrange(15_000), "y": rng.randrange(15_000)},
            }
            for i in range(10)
        }
        frames.append({"timestamp": stamp, "participantFrames": states, "events": events})
    players = []
    for i, hero in enumerate(heroes):
        stats = {"kills": kills[i], "deaths": deaths[i], "assists": i, "goldEarned": gold[i]}
        stats |= {"totalDamageDealtToChampions": 1000 * (i + 1), "totalDamageTaken": 9000}
        player = {"participantId": i + 1, "teamId": 100 if i < 5 else 200, "championId": hero}
        players.append(player | (stats if v5 else {"stats": stats}))
    teams = []
    for team, won in enumerate((blue_wins, not blue_wins)):
        result = {"win": won, "objectives": {"tower": {"kills": towers[team]}}}
        older = {"win": "Win" if won else "Fail", "towerKills": towers[team]}
        teams.append({"teamId": 100 + 100 * team, "bans": [{"championId": 40 + team}], **(result if v5 else older)})
    started = 1_700_000_000_000 + number % 1000 * 86_400_000
    info = {"gameId": number, "gameCreation": started, "gameDuration": end_ms // 1000, "gameVersion": "13.20.1.2"}
    info |= {"gameMode": "CLASSIC", "mapId": 11, "queueId": 420, "teams": teams, "participants": players}
    timeline = {"frames": frames, "frameInterval": 60_000}
    if not v5:
        return info, timeline
    metadata = {"matchId": f"NA1_{number}"}
    info["gameEndTimestamp"] = started + end_ms
    return {"metadata": metadata, "info": info}, {"metadata": dict(metadata), "info": timeline}


def save_riot(folder, numbers, **options):
    for number in numbers:
        match, timeline = riot(number, **options)
        save(Path(folder) / f"{number}.json", match)
        save(Path(folder) / "timeline" / f"{number}.json", timeline)
    return Path(folder)


def kpl(number=1, t_ms=900_000, status=2):
    """The box score at `t_ms`. The even-numbered battles are blue's."""
    heroes = random.Random(number).sample(range(105, 122), 10)
    minutes, winner = t_ms // 60_000, 1 + number % 2
    players = [
        {
            "camp": camp,
            "hero_id": hero,
            "hero_name": f"英雄{hero}",
            "actual_player_name": "Somebody",
            "position": 4,
            "kill_num": minutes // 5 * (1 + (camp == winner)),
            "death_num": minutes // 5 * (2 - (camp == winner)),
            "assist_num": minutes // 5,
            "gold": 300 + t_ms // 100 + 20 * minutes * (camp == winner),
            "hurt_to_hero_total": 1000 * minutes,
            "be_hurt_by_hero_total": 900.0 * minutes,
            "hurt_to_hero_total_rate": 0.2,
            "be_hurt_by_hero_total_rate": 0.2,
            "participation_rate": 40,
            "mvp_score": 8.5 if status == 2 else 0,
        }
        for hero, camp in zip(heroes, [2, 1] * 5, strict=True)
    ]
    data = {"battle_id": f"77_{number}_1700000000", "status": status, "game_duration": t_ms}
    data |= {"win_camp": winner if status == 2 else 0, "battle_player_list": players}
    for camp in (1, 2):
        own = [player for player in players if player["camp"] == camp]
        data[f"camp{camp}"] = {
            "team_name": f"战队{camp}",
            **{name: sum(player[name] for player in own) for name in ("gold", "kill_num")},
            "push_tower_num": minutes // 4 * (1 + (camp == winner)),
            "kill_tyrant_num": int(minutes > 3 and camp == winner),
        }
    data["bp_list"] = [{"camp": 1, "is_ban_or_pick": 0, "hero_id": 199}]
    data["bp_list"] += [{"camp": each["camp"], "is_ban_or_pick": 1, "hero_id": each["hero_id"]} for each in players]
    return {"code": 200, "data": data}


def kpl_polls(number=1, end_ms=900_000):
    return [kpl(number, t_ms, status=1) for t_ms in range(10_000, end_ms, 20_000)] + [kpl(number, end_ms)]


def opendota(number=1, minutes=10):
    times = list(range(0, 60 * minutes + 1, 60))
    players = [
        {
            "player_slot": i if i < 5 else 123 + i,
            "hero_id": i + 1,
            "personaname": "Somebody",
            "kills": 1,
            "deaths": 1,
            "assists": 2,
            "total_gold": 9000,
            "hero_damage": 500,
            "damage_taken": {"npc_dota_hero_axe": 300, "npc_dota_hero_lina": 400, "npc_dota_roshan": 50},
            "times": list(times),
            "gold_t": [t * (5 if (i < 5) == (number % 2 == 1) else 4) for t in times],
            "xp_t": list(times),
            "lh_t": [t // 20 for t in times],
            "kills_log": [],
        }
        for i in range(10)
    ]
    players[0]["kills_log"] = [{"time": -20, "key": "npc_dota_hero_drow_ranger"}]
    players[5]["kills_log"] = [{"time": 100, "key": "npc_dota_hero_antimage"}]
    end = 60 * minutes + 15
    return {
        "match_id": number,
        "radiant_win": number % 2 == 1,
        "duration": end,
        "start_time": 1_700_000_000,
        "game_mode": 2,
        "patch": 53,
        "league": {"name": "The League"},
        "radiant_team": {"name": "Alpha"},
        "players": players,
        "picks_bans": [{"is_pick": False, "hero_id": 99, "team": 1, "order": 0}],
        "objectives": [
            {"time": 200, "type": "building_kill", "key": "npc_dota_goodguys_tower1_mid"},
            {"time": 250, "type": "CHAT_MESSAGE_ROSHAN_KILL", "team": 2},
            {"time": 400, "type": "building_kill", "key": "npc_dota_badguys_melee_rax_mid"},
            {"time": end, "type": "building_kill", "key": f"npc_dota_{('good', 'bad')[number % 2]}guys_fort"},
        ],
    }


def camp(number=1):
    """A replay of 400 s. The odd-numbered ones are blue's."""

    def taken(kind, what, owner, killer, t_ms):
        fields = {"dtType": kind, "dtID": what, "dtCamp": owner, "killerCamp": killer, "killTime": t_ms}
        return {"eventType": "dragontower", "dtData": {name: str(value) for name, value in fields.items()}}

    seats = [(str(900 + i), str(105 + (i + number) % 17), "1" if i < 5 else "2") for i in range(10)]
    kill = {"time": "70500", "objID": "16", "camp": "2", "killerObjID": "11", "killerCamp": "1"}
    deaths = {5: [{"time": "70", "coordX": "1", "coordY": "2"}], 1: [{"time": "130", "coordX": "1", "coordY": "2"}]}
    rates = (1500 + number, 1000) if number % 2 else (1000, 1500 + number)
    data = {
        "winCamp": "1" if number % 2 else "2",
        "matchInfo": [
            {"playerId": account, "heroId": hero, "acntcamp": side, "killCnt": "1", "deadCnt": "2", "assistCnt": "3"}
            for account, hero, side in seats
        ],
        "camp1GoldArr": [str(3000 + rates[0] * step) for step in range(13)],
        "camp2GoldArr": [str(3000 + rates[1] * step) for step in range(12)],
        "playBaseInfoArr": [
            {
                "playID": account,
                "heroID": hero,
                "acntCamp": side,
                "inBattleObjID": str(11 + i),
                "deathPosArr": deaths.get(i, []),
            }
            for i, (account, hero, side) in enumerate(seats)
        ],
        "keyEventArr": [
            {"eventType": "battle", "battle": {"killInfo": [kill]}, "dtData": {}},
            taken(2, 13, 2, 1, 215_000),
            taken(2, 13, 2, 1, 200_000),
            taken(1, 9, 0, 2, 125_000),
            taken(1, 10, 1, 1, 40_000),
            taken(2, 20, 2, 1, 400_000) if number % 2 else taken(2, 10, 1, 2, 400_000),
        ],
        "reportData": {
            "playerPosInfo": [
                {"playerID": account, "posArr": [[-57 + t // 10, 27] for t in range(400)]} for account, _, _ in seats
            ]
        },
    }
    return {"result": 0, "returnCode": 0, "data": data}


def tick_dump(number=1, seconds=310, tick_ms=500, game="hok", heroes=None):
    """A header and its ticks: heroes who wander, farm and fight at random. Hero 6 lies dead from 100 s to 120 s."""
    rng = np.random.default_rng(number)
    heroes = heroes or list(range(105, 115))
    t_ms = np.repeat(np.arange(0, seconds * 1000, tick_ms), 10)
    unit = np.tile(np.arange(1, 11), len(t_ms) // 10)
    steps = rng.normal(0, 100, (2, len(t_ms) // 10, 10)).cumsum(1).reshape(2, -1) + 4000
    action = rng.choice(["move", "attack", "skill1", "none"], len(t_ms), p=[0.7, 0.1, 0.05, 0.15])
    target_kind = np.where(action == "attack", rng.choice(["minion", "hero", "monster"], len(t_ms)), None)
    rows = {"t_ms": t_ms, "unit": unit, "kind": ["hero"] * len(t_ms), "team": np.where(unit <= 5, "blue", "red")}
    rows |= {"x": steps[0], "y": steps[1], "hp": np.where((unit == 6) & (t_ms >= 100_000) & (t_ms < 120_000), 0, 900)}
    rows |= {
        "max_hp": np.full(len(t_ms), 1000),
        "gold": t_ms // 100 + unit,
        "action": action,
        "target_kind": target_kind,
    }
    header = {"format": "kingmaker-ticks/1", "game": game, "match_id": str(number), "tick_ms": tick_ms}
    header["winner"] = "blue" if number % 2 else "red"
    header["players"] = [{"unit": i + 1, "team": "blue" if i < 5 else "red", "hero": h} for i, h in enumerate(heroes)]
    header["events"] = [
        {"t_ms": 100_000, "kind": "kill", "team": "blue"},
        {"t_ms": 200_000, "kind": "tower", "team": "red"},
    ]
    return header, pa.table(rows)


def save_tick_dump(folder, header, rows, stem=None):
    path = save(Path(folder) / f"{stem or header['match_id']}.json", header)
    pq.write_table(rows, path.with_suffix(".parquet"))
    return Path(folder)

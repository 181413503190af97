"""What people call a scoreboard's columns."""

from collections.abc import Sequence

from kingmaker.pipelines.ingest.sheets.values import header_key
from kingmaker.pipelines.match.box_scores import INDICATORS

NAMES = {
    "kills": "kill k 击杀 击杀数 擊殺 人头",
    "deaths": "death d 死亡 死亡数",
    "assists": "assist a 助攻 助攻数",
    "damage_share": "damage_dealt_share dmg_share damage% 输出占比 輸出佔比 伤害占比 输出%",
    "damage_taken_share": "taken_share dmg_taken_share damage_taken% 承伤占比 承傷佔比 承伤%",
    "gold_share": "gold% 经济占比 經濟佔比 金币占比 经济%",
    "participation": "kill_participation participation_rate kp 参团率 參團率 参团",
    "rating": "score mvp_score 评分 評分",
    "match_id": "match game_id battle_id 对局 场次 比赛",
    "team": "side camp 队伍 阵营 战队",
    "hero": "hero_id 英雄",
    "role": "position lane 分路 位置",
    "result": "won win 结果 胜负",
    "duration_s": "duration 时长",
    "date": "日期",
    "gold": "经济",
    "damage": "输出",
    "damage_taken": "承伤",
    "player": "name player_name 选手 玩家 昵称 姓名",
}


_FIELDS = {header_key(name): field for field, names in NAMES.items() for name in (field, *names.split())}


def field_of(header: str) -> str | None:
    key = header_key(header)
    return _FIELDS.get(key) or _FIELDS.get(key.removesuffix("%"))


def is_header(row: Sequence[str]) -> bool:
    names = [cell for cell in row if not cell[:1].isdigit()]
    return len(names) > 1 and len(set(map(field_of, names)).intersection(INDICATORS)) > 1

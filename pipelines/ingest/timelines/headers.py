"""What people call a timeline table's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from kingmaker.pipelines.ingest.sheets.values import header_key

TIMES = ("t_s", "t_ms", "minute", "time")  # `time` has no unit, so only a clock will do under it
WINNERS = ("winner", "win_camp", "blue_wins", "red_wins")
HEROES = tuple(f"{side}_{slot}_hero" for side in ("blue", "red") for slot in range(1, 6))
_NAMES = {
    "match_id": "match battle_id game_id 对局 对局id 比赛 比赛id 场次",
    "t_s": "second seconds sec time_s time_sec game_time_s elapsed_s 秒 秒数",
    "t_ms": "time_ms game_time_ms",
    "minute": "minutes min t_min time_min game_minute minute_bin 分钟",
    "time": "t clock game_time game_clock 时间 比赛时间 游戏时间",
    "game": "游戏",
    "mode": "模式",
    "winner": "winning_side 胜方 获胜方 胜者",
    "win_camp": "winner_camp",
    "blue_wins": "blue_win blue_won camp1_win radiant_win 蓝方胜 蓝方获胜",
    "red_wins": "red_win red_won camp2_win 红方胜 红方获胜",
    "duration_s": "duration length_s 时长 比赛时长",
    "date": "日期",
    "patch": "版本",
    "league": "赛事",
    "series_id": "series 系列赛",
    "blue_team_id": "camp1_team_id radiant_team_id",
    "red_team_id": "camp2_team_id dire_team_id",
    "blue_team": "team_blue blue_name camp1_team radiant_team 蓝方 蓝方战队 蓝方队伍",
    "red_team": "team_red red_name camp2_team dire_team 红方 红方战队 红方队伍",
    **{name: re.sub(r"(\d)_hero", r"hero_\1", name) for name in HEROES},
}
_MEASURES = {
    "gold": "total_gold money economy 经济 总经济 金币",
    "kills": "kill kill_num 击杀 击杀数 人头",
    "towers": "tower turret turrets push_tower_num 塔 推塔 推塔数 防御塔",
    "xp": "exp experience 经验",
    "tyrant": "tyrants 暴君",
    "overlord": "overlords lord 主宰",
    "shadow_tyrant": "dark_tyrant 暗影暴君",
    "shadow_overlord": "暗影主宰",
    "prophet": "先知主宰",
    "storm_dragon": "storm 风暴龙王",
    **{name: f"{name}s" for name in ("dragon", "baron", "herald", "elder", "inhibitor", "roshan", "tormentor")},
}
_FIELDS, _MEASURE_OF = (
    {header_key(name): field for field, names in table.items() for name in (field, *names.split())}
    for table in (_NAMES, _MEASURES)
)
_SIDES = {"blue": "blue|camp_?1|radiant|蓝方?", "red": "red|camp_?2|dire|红方?"}
_LEAD = re.compile(r"(?:(?:blue|radiant|camp_?1)_)?(.+?)(?:_(?:lead|diff|difference|adv|advantage)|_?(?:差值?|领先))")
_UNITS = {"min": "minute", "分": "minute", "ms": "t_ms", "s": "t_s", "秒": "t_s"}


def field_of(header: str, renamed: Mapping[str, str]) -> str | None:
    """One of the fixed columns, or `X_lead`, `blue_X` or `red_X`."""
    key = header_key(header)
    header = next((field for given, field in renamed.items() if header_key(given) == key), header)
    text = unicodedata.normalize("NFKC", header)
    if field := _FIELDS.get(header_key(text)):
        unit = re.search(r"[(\[]\s*(min|分|ms|s|秒)", text.lower())
        return _UNITS[unit[1]] if field == "time" and unit else field
    words = "_".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*?[)\]]|(?<=[a-z])(?=[A-Z])", " ", text).lower()))
    words = re.sub(r"^(gold|xp|kills?|towers?)(?=diff|lead)", r"\1_", words)
    if (lead := _LEAD.fullmatch(words)) and not re.match(rf"({_SIDES['red']})_", words):
        return f"{_measure(lead[1])}_lead"
    for side, spellings in _SIDES.items():
        if own := re.fullmatch(rf"(?:{spellings})(?:_|(?![a-z]))(.+)|(.+)_(?:{spellings})", words):
            return f"{side}_{_measure(own[1] or own[2])}"
    return None


def is_header(row: Sequence[str], renamed: Mapping[str, str]) -> bool:
    """Two of an id, a time and a lead: enough to tell its owner what is missing."""
    fields = {field_of(cell, renamed) or "" for cell in row if cell.strip() and not cell.strip()[0].isdigit()}
    has_lead = any(field.endswith("_lead") or field in ("blue_gold", "blue_kills") for field in fields)
    return ("match_id" in fields) + bool(fields.intersection(TIMES)) + has_lead > 1


def usual_headers(measures: Sequence[str]) -> list[str]:
    """For an interface that must list its columns."""
    fixed = [name for field, names in _NAMES.items() for name in (field, *names.split())]
    forms = ("{}_lead", "{}_diff", "blue_{}", "red_{}", "camp1_{}", "camp2_{}", "{}差")
    names = [name for measure in measures for name in (measure, *_MEASURES.get(measure, "").split())]
    return fixed + [form.format(name) for name in names for form in forms if name.isascii() != (form == "{}差")]


def _measure(words: str) -> str:
    return _MEASURE_OF.get(header_key(words), words)

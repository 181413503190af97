"""A cell's text as a value. Each parser raises ValueError with the reason, and never guesses."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import TypeVar

from dateutil import parser

from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.match.box_scores import INDICATORS

Choice = TypeVar("Choice")

COUNTS, SHARES = INDICATORS[:3], INDICATORS[3:]
MOST_COUNT = 200

SUMMARIES = {"total", "totals", "sum", "average", "avg", "合计", "总计", "平均", "平均值"}  # a last row's label
_EXCEL_EPOCH = date(1899, 12, 30)
_EMPTY = {"", "-", "--", "—", "–", "/", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?")
GROUPED = re.compile(r"\d{1,3}([,. ]\d{3})+")
_RESULTS = {True: "win won w victory true yes 1 胜 胜利 赢", False: "loss lose lost l defeat false no 0 负 败 失败 输"}
_ROLES = {
    "clash": "clash clashlane top 对抗路 上路 边路",
    "jungle": "jungle jungler 打野",
    "middle": "middle mid midlane 中路",
    "farm": "farm farmlane bottom bot adc 发育路 下路",
    "roam": "roam roamer support 游走 辅助",
}


def header_key(header: str) -> str:
    """Without case, punctuation or a unit in brackets, but with a percent sign."""
    text = unicodedata.normalize("NFKC", header)
    return plain(re.sub(r"[(\[].*?[)\]]", "", text)) + "%" * ("%" in text)


def cleaned(cell: str) -> str:
    """With plain digits, signs and spaces; empty for the usual ways of writing "no value"."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("\u200b", "").strip().lstrip("'").lower()
    return "" if text in _EMPTY else text


def number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number")
    if (value := float(text.replace(",", "."))) < 0:
        raise ValueError("is negative")
    return value


def count(text: str) -> float:
    value = number(text)
    if not value.is_integer() or value > MOST_COUNT:
        raise ValueError(f"is not a whole number up to {MOST_COUNT}")
    return value


def amount(text: str) -> float:
    """Gold or damage, where a separator before three digits marks thousands."""
    scale = {"k": 1e3, "万": 1e4}.get(text[-1])
    if scale:
        return number(text[:-1].strip()) * scale
    return number(re.sub(r"\D", "", text) if GROUPED.fullmatch(text) else text)


def rating(text: str) -> float | None:
    if (value := number(text)) > 20:
        raise ValueError("is above 20")
    return value or None  # the game writes 0 for unrated


def seconds(text: str) -> float:
    """`15:30`, `0:15:30`, or a number of seconds. Excel turns a typed `15:30` into `15:30:00`."""
    parts = [number(part) for part in text.split(":")]
    if len(parts) == 3 and parts[0] > 2 and not parts[2]:
        parts.pop()
    total = sum(part * 60**place for place, part in enumerate(reversed(parts)))
    if not 120 <= total <= 3 * 3600:
        raise ValueError("is not a match's length, as minutes:seconds or in seconds")
    return total


def day(text: str) -> date:
    """Any spelling that leaves no doubt about the year, month and day, Excel's count of days, or a Unix time."""
    if re.fullmatch(r"[45]\d{4}(\.\d+)?", text):
        return _EXCEL_EPOCH + timedelta(int(float(text)))
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return date(1970, 1, 1) + timedelta(seconds=int(text[:10]))
    text = re.sub("[年月]", "-", text).replace("日", " ")
    year_first = text[:4].isdigit()
    try:
        first, second = (
            parser.parse(text, default=default, dayfirst=dayfirst and not year_first, ignoretz=True).date()
            for dayfirst, default in ((False, datetime(2000, 1, 1)), (True, datetime(2004, 3, 3)))
        )
    except (ValueError, OverflowError):
        raise ValueError("is not a date") from None
    if first != second:
        raise ValueError("could be more than one day; write it as 2024-03-09")
    return first


def result(text: str) -> bool:
    return one_of(text, _RESULTS, "is not win or loss")


def role(text: str) -> str:
    return one_of(text, _ROLES, f"is not one of {', '.join(_ROLES)}")


def one_of(text: str, spellings: Mapping[Choice, str], complaint: str) -> Choice:
    for choice, words in spellings.items():
        if plain(text) in words.split():
            return choice
    raise ValueError(complaint)


class Shares:
    """Reads `23.5`, `23.5%` and `0.235` alike.

    No one earns under 1% of the gold or joins under 1% of the kills, but a support may deal 0.8% of the damage. So a
    number with no sign is judged by its column, among the rows that write their gold share in the same way.
    """

    def __init__(self, rows: Sequence[Mapping[str, str]]) -> None:
        self._in_fractions, self._decimals = {}, {}
        for name, small_gold in itertools.product(SHARES, (False, True)):
            bare = [row[name] for row in rows if _bare(row[name]) and _small_gold(row) == small_gold]
            large = [text for text in bare if _bare(text) > 1]
            mostly_small = len(bare) > 2 * len(large)
            self._in_fractions[name, small_gold] = mostly_small and (small_gold or len(bare) > 1)
            self._decimals[name, small_gold] = max([1, *map(_decimals, large)])

    def percent(self, row: Mapping[str, str], name: str) -> float:
        text, column = row[name], (name, _small_gold(row))
        value = number(text.removesuffix("%").strip())
        if not text.endswith("%"):
            if self._in_fractions[column] or (value <= 1 and name == "participation"):
                value = round(100 * value, 10)
            elif value < 1 and _decimals(text) > self._decimals[column]:
                raise ValueError(f"could be {value:g}% or {100 * value:g}%; write it with a % sign")
        if value > 100:
            raise ValueError("is above 100%" if value == _bare(text) or "%" in text else "is above 1 among fractions")
        return value


def _small_gold(row: Mapping[str, str]) -> bool:
    return 0 < _bare(row["gold_share"]) <= 1


def _bare(text: str) -> float:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0.0


def _decimals(text: str) -> int:
    return len(text.replace(",", ".").partition(".")[2].rstrip("0"))

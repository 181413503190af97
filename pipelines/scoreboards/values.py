"""A cell's text as a value. Each parser raises ValueError with the reason, and never guesses."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from typing import TypeVar

from pipelines.box_scores import INDICATORS
from pipelines.games.game import plain

Choice = TypeVar("Choice")

COUNTS, SHARES = INDICATORS[:3], INDICATORS[3:]
MOST_COUNT = 200

_EMPTY = {"", "-", "--", "—", "–", "/", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?")
_GROUPED = re.compile(r"\d{1,3}([,. ]\d{3})+")
_RESULTS = {True: "win won w victory true yes 1 胜 胜利 赢", False: "loss lose lost l defeat false no 0 负 败 失败 输"}
_ROLES = {
    "clash": "clash clashlane top 对抗路 上路 边路",
    "jungle": "jungle jungler 打野",
    "middle": "middle mid midlane 中路",
    "farm": "farm farmlane bottom bot adc 发育路 下路",
    "roam": "roam roamer support 游走 辅助",
}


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
    return number(re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text)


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
    parts = re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)(?!\d)", text)
    if not parts:
        raise ValueError("is not a date with the year first")
    try:
        return date(*map(int, parts.groups()))
    except ValueError:
        raise ValueError("is not a date") from None


def result(text: str) -> bool:
    return _one_of(text, _RESULTS, "is not win or loss")


def role(text: str) -> str:
    return _one_of(text, _ROLES, f"is not one of {', '.join(_ROLES)}")


def _one_of(text: str, spellings: Mapping[Choice, str], complaint: str) -> Choice:
    for choice, words in spellings.items():
        if plain(text) in words.split():
            return choice
    raise ValueError(complaint)


class Shares:
    """Reads `23.5`, `23.5%` and `0.235` alike. A number up to 1 is judged by its column and its row."""

    def __init__(self, rows: Sequence[Mapping[str, str]]) -> None:
        self._fractions, self._decimals = {}, {}
        for name in SHARES:
            bare = [(value, row[name]) for row in rows if (value := _bare(row[name]))]
            small = sum(value <= 1 for value, _ in bare)
            self._fractions[name] = small > 1 and 2 * small > len(bare)
            self._decimals[name] = max([1, *(_decimals(text) for value, text in bare if value > 1)])

    def percent(self, row: Mapping[str, str], name: str) -> float:
        text = row[name]
        value = number(text.removesuffix("%").strip())
        if value and not text.endswith("%") and self._is_fraction(row, name, value):
            value = round(100 * value, 10)
        if value > 100:
            raise ValueError("is above 100%")
        return value

    def _is_fraction(self, row: Mapping[str, str], name: str, value: float) -> bool:
        # No one earns under 1% of the gold or joins under 1% of the kills, but a support may deal 0.8% of the damage.
        row_in_fractions = 0 < _bare(row["gold_share"]) <= 1
        if value > 1:
            return self._fractions[name] and (value < 2 or (row_in_fractions and name != "participation"))
        if row_in_fractions or self._fractions[name] or name == "participation":
            return True
        if _decimals(row[name]) > self._decimals[name]:
            raise ValueError(f"could be {value:g}% or {100 * value:g}%; write it with a % sign")
        return False


def _bare(text: str) -> float:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0.0


def _decimals(text: str) -> int:
    return len(text.replace(",", ".").partition(".")[2].rstrip("0"))

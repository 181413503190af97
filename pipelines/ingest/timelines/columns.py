"""A timeline table's columns as values. Each distinct cell is parsed once, and the column settles its notation."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.ingest.sheets import values
from kingmaker.pipelines.match.model import Array

_PLAIN = r"^(-?\d+(\.\d{1,2}|\.\d{4,})?)?$"  # what no convention reads otherwise
_UNIT: dict[float | None, str] = {1: r"\s*(s|sec|秒)$", 60: r"\s*(min|m|分钟?)$"}


class Column(NamedTuple):
    """Each row's index into `cells`. A cell that cannot be read has its reason in `faults`."""

    header: str
    codes: Array
    cells: list[Any] | Array
    faults: dict[int, str]

    @property
    def numbers(self) -> Array:
        """NaN where empty."""
        return np.asarray(self.cells, float)[self.codes]


def parsed(header: str, column: pa.Array, parse: Callable[[str], Any], clean: bool = True) -> Column:
    encoded = column.cast(pa.string()).fill_null("").dictionary_encode()
    cells, faults = [], {}
    for place, cell in enumerate(encoded.dictionary.to_pylist()):
        text = values.cleaned(cell)
        try:
            cells.append(parse(text if clean else cell.strip().removeprefix("'")) if text else None)
        except ValueError as error:
            cells.append(None)
            faults[place] = f"{header} {cell.strip()!r} {error}"
    return Column(header, encoded.indices.to_numpy(), cells, faults)


def numbers(header: str, column: pa.Array, whole: bool = False) -> Column:
    """With `whole`, as for gold, `1.234` is a thousand and more. `1,234` is, unless another cell rules it out."""
    if pa.types.is_string(column.type) and pc.all(pc.match_substring_regex(column, _PLAIN)).as_py():
        column = pc.if_else(pc.equal(column, ""), None, column).cast(pa.float64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        plain = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if not (abs(plain) > limits.MAGNITUDE).any():
            return Column(header, np.arange(len(plain)), plain, {})
    texts = [_unsigned(values.cleaned(cell))[1] for cell in column.cast(pa.string()).unique().drop_null().to_pylist()]
    marked = [text for text in texts if re.fullmatch(r"\d+([,.]\d+)+", text) and (whole or "." not in text)]
    grouped = all(values.GROUPED.fullmatch(text) and text[0] != "0" for text in marked if not text.endswith(".0"))

    def parse(cell: str) -> float:
        sign, text = _unsigned(cell)
        if both := re.fullmatch(r"(\d{1,3}(?:[,. ]\d{3})+)[,.](\d{1,2})", text):
            text = re.sub(r"\D", "", both[1]) + "." + both[2]
        thousands = " " in text or text[-1:] in ("k", "万") or (grouped and (whole or "." not in text))
        value = values.amount(text) if text and thousands else values.number(text.removesuffix("%"))
        if value > limits.MAGNITUDE:
            raise ValueError("is absurdly large")
        return sign * value

    return parsed(header, column, parse)


def seconds(header: str, column: pa.Array, unit_s: float | None) -> Column:
    """Numbers of `unit_s`, or clocks. Excel turns a typed `12:30` into `12:30:00`, which is then no count of hours."""
    if pa.types.is_duration(column.type):
        column, unit_s = column.cast(pa.duration("ms"), safe=False).cast(pa.int64()), 0.001
    texts = [values.cleaned(cell) for cell in column.cast(pa.string()).unique().drop_null().to_pylist()]
    long = [text.split(":") for text in texts if re.fullmatch(r"\d+:\d+:\d+", text)]
    mangled = all(not int(parts[2]) for parts in long) and any(int(parts[0]) > 2 for parts in long)

    marked = [text for text in texts if re.fullmatch(r"\d+([,. ]\d+)+", text)]
    most = limits.MATCH_MS / 1000 / (unit_s or 1)
    grouped = all(values.GROUPED.fullmatch(text) and 1000 <= values.amount(text) <= most for text in marked)

    def parse(cell: str) -> float:
        sign, text = _unsigned(cell)
        text = re.sub(_UNIT.get(unit_s, "$^"), "", text)
        text = re.sub(r"\D", "", text) if grouped and values.GROUPED.fullmatch(text) else text
        parts = [values.number(part) for part in text.split(":")][: 2 if mangled else 3]
        if len(parts) == 1 and unit_s is None:
            raise ValueError("has no unit; call the column t_s or minute")
        total = sum(part * 60**place for place, part in enumerate(reversed(parts))) * (1 if parts[1:] else unit_s or 1)
        if total * 1000 > limits.MATCH_MS:
            raise ValueError(f"is over {limits.MATCH_MS // 3_600_000} hours into the match; check its unit")
        return sign * total

    return parsed(header, column, parse)


def _unsigned(text: str) -> tuple[int, str]:
    """An accountant's brackets are a minus, and so is one after the number."""
    negative = "-" in (text[:1], text[-1:]) or (text.startswith("(") and text.endswith(")"))
    return (-1, text.strip("()- ")) if negative else (1, text.removeprefix("+"))

"""Aligned tables for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate


def text_table(rows: Iterable[Sequence[Any]], headers: Sequence[str], digits: int = 4) -> str:
    return tabulate(list(rows), headers, floatfmt=f".{digits}f", intfmt=",", missingval="-")

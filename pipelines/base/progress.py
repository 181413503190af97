"""What a terminal shows: progress and notices on standard error, and aligned tables."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate
from tqdm import tqdm


def notice(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def bar(label: str, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar with the time remaining. In a log file it is redrawn only every ten seconds."""
    interval = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(desc=label, total=total, unit=f" {unit}", file=sys.stderr, mininterval=interval, dynamic_ncols=True)


def text_table(rows: Iterable[Sequence[Any]], headers: Sequence[str], digits: int = 4) -> str:
    return tabulate(list(rows), headers, floatfmt=f".{digits}f", intfmt=",", missingval="-")

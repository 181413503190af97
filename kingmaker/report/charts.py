"""The geometry of the charts in `templates/charts.html`. They are plain SVG, so they print, and show with no script."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from kingmaker.pipelines.match.model import Array

Numbers = Sequence[float] | Array


def line(t_s: Numbers, values: Numbers, level: float, reach: float) -> list[tuple[int, float]]:
    """Points for a plot that is in seconds across, and from -100 at `level + reach` down to 100."""
    heights = ((level - np.asarray(values, float)) * 100 / reach).round(1)
    return list(zip(np.asarray(t_s, int).tolist(), heights.tolist(), strict=True))


def stroke(points: Sequence[tuple[int, float]]) -> str:
    return "M" + " ".join(f"{x},{y:g}" for x, y in points)


def area(points: Sequence[tuple[int, float]]) -> str:
    return f"{stroke(points)}V0H{points[0][0]}Z"


def stretches(points: Sequence[tuple[int, float]], gaps: Sequence[tuple[int, int]]) -> list[tuple[bool, list]]:
    """The line in pieces, each with whether it lies in a gap."""
    steps = groupby(pairwise(points), lambda step: any(start <= step[0][0] < end for start, end in gaps))
    return [(stale, [own[0][0], *(end for _, end in own)]) for stale, group in steps for own in [list(group)]]


def time_ticks(end_s: float, most: int) -> range:
    minutes = next((each for each in (1, 2, 5, 10, 15, 20, 30) if end_s / (60 * each) < most), 60)
    return range(0, int(end_s) + 1, 60 * minutes)


def cells(rows: Sequence[Sequence[object]], value: object, height: float = 1) -> str:
    """A path over the cells of a grid that hold `value`."""
    parts = []
    for y, row in enumerate(rows):
        x = 0
        for found, run in groupby(row):
            width = len(list(run))
            parts += [f"M{x} {y}h{width}v{height}H{x}z"] * (found == value)
            x += width
    return "".join(parts)

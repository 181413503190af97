"""Running a stage's tasks."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Runner(Protocol):
    def width(self, work: float) -> int:
        """How many tasks to make of work that would keep one core busy for about this many seconds."""

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Results in order. A task may be run more than once."""


class InProcess:
    """The same tasks one after another, with no Spark."""

    def __init__(self, tasks: int = 1) -> None:
        self._tasks = tasks

    def width(self, work: float) -> int:
        return self._tasks

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return [task() for task in tasks]


def portions(items: Sequence[T], costs: Sequence[float], count: int, most: int) -> list[list[T]]:
    """Runs of neighbouring items, about `count` of equal cost, each of at most `most`; the dearest first."""
    share = sum(costs) / count
    runs: list[list[T]] = []
    totals: list[float] = []
    for item, cost in zip(items, costs, strict=True):
        if not runs or len(runs[-1]) >= most or totals[-1] + cost / 2 > share * 1.02:
            runs.append([])
            totals.append(0)
        runs[-1].append(item)
        totals[-1] += cost
    return [runs[index] for index in sorted(range(len(runs)), key=lambda index: -totals[index])]

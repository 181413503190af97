"""Running a stage's tasks: how they are cut, and what an executor does with them."""

import errno
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

import pyarrow as pa

from kingmaker.pipelines.base.errors import KingmakerError

T = TypeVar("T")


class Runner(Protocol):
    def width(self, work: float) -> int:
        """How many tasks to make of work that would keep one core busy for about this many seconds."""

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Results in order. A task may be run more than once."""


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


def run_tasks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The pickles are the driver's own tasks and their results, never a user's data."""
    for batch in batches:
        for number, task in zip(batch["number"].to_pylist(), batch["task"].to_pylist(), strict=True):
            try:
                result = pickle.loads(task)()
            except KingmakerError as error:
                result = error
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
                    raise  # it may pass, so Spark tries the task again
                result = error
            yield pa.record_batch({"number": [number], "result": [pickle.dumps(result)]})

"""Running a stage's tasks: how they are cut, and what an executor does with them."""

import errno
import gc
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from kingmaker.pipelines.base.errors import KingmakerError

T = TypeVar("T")

OUT_OF_MEMORY = "Run fewer tasks at once (spark.master=local[1], or spark.conf.spark.task.cpus=2), or add memory"


class Runner(Protocol):
    @property
    def cores(self) -> int: ...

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


def packed(value: Any) -> bytes:
    """Lists of paths shrink to a tenth, and the JVM holds every task until its stage ends."""
    return zlib.compress(pickle.dumps(value), 1)


def unpacked(data: bytes) -> Any:
    """The pickles are the driver's own tasks and their results, never a user's data."""
    return pickle.loads(zlib.decompress(data))


def run_task(task: bytes) -> bytes:
    """An error that another try would only repeat comes back as the result."""
    gc.set_threshold(200_000)  # tasks make millions of objects, and hardly a cycle
    try:
        return packed(unpacked(task)())
    except KingmakerError as error:
        return packed(error)
    except MemoryError:
        pass
    except ImportError as error:
        if "failed to map segment" not in str(error):  # which is how a library fails to load without memory
            raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            return packed(error)
        if error.errno != errno.ENOMEM:
            raise  # it may pass, so Spark tries the task again
    return packed(KingmakerError(f"a task ran out of memory, and the lake is as it was. {OUT_OF_MEMORY}"))

"""A runner with no Spark."""

from collections.abc import Callable, Sequence

from kingmaker.pipelines.jobs.runner import T, packed, unpacked


class InProcess:
    """The same tasks one after another, with no Spark. As there, tasks and results are copies."""

    def __init__(self, tasks: int = 1) -> None:
        self._tasks = self.cores = tasks

    def width(self, work: float) -> int:
        return self._tasks

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return [unpacked(packed(unpacked(packed(task))())) for task in tasks]

"""A runner with no Spark."""

from collections.abc import Callable, Sequence

from kingmaker.pipelines.jobs.runner import T


class InProcess:
    """The same tasks one after another, with no Spark."""

    def __init__(self, tasks: int = 1) -> None:
        self._tasks = self.cores = tasks

    def width(self, work: float) -> int:
        return self._tasks

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return [task() for task in tasks]

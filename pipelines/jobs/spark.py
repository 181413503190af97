"""Spark as a `Runner`. A partition is one task's paths; no match data enters the JVM or the driver."""

import contextlib
import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any

from kingmaker.pipelines.base import paths, progress
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.runner import OUT_OF_MEMORY, T, packed, run_task, unpacked
from kingmaker.pipelines.jobs.spark_session import SparkError, spark_session

_TASK_S = 2.0  # long enough to hide a task's overhead, short enough to show progress and to retry cheaply
_LEAST_TASK_S = 0.2
_ENOUGH_TASKS = 2000  # each leaves several files, which the commit moves and every reader opens
_PATIENCE_S = 30


class SparkRunner:
    """Spark starts at the first task, so a run with nothing new to read never waits for it."""

    def __init__(self, config: SparkConfig) -> None:
        self._config = config
        self._session: Any = None
        self._log = ""
        self.cleanup = contextlib.ExitStack()

    @property
    def session(self) -> Any:
        if self._session is None:
            self._session, self._log = self.cleanup.enter_context(spark_session(self._config))
        return self._session

    @property
    def cores(self) -> int:
        return int(self.session.sparkContext.defaultParallelism)

    def width(self, work: float) -> int:
        if self._config.tasks:
            return self._config.tasks
        cores = self.cores
        rounds = min(math.ceil(work / _TASK_S / cores), max(_ENOUGH_TASKS // cores, 4))
        return min(cores * rounds, math.ceil(work / _LEAST_TASK_S)) or 1

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        if not tasks:
            return []
        job = self.session.sparkContext.parallelize(list(map(packed, tasks)), len(tasks)).map(run_task)
        collecting: Future[list[bytes]] = Future()
        with progress.bar(label, len(tasks), "tasks") as bar:
            # A daemon, since nothing wakes a thread that waits on a JVM which has hung.
            threading.Thread(target=_collect, args=(job, collecting), daemon=True).start()
            try:
                self._follow(collecting, bar)
                results = list(map(unpacked, collecting.result()))
            except Exception as error:
                raise SparkError(f"{self._explained(error)}. The lake is as it was; see {self._log}") from error
            bar.update(len(tasks) - bar.n)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def _explained(self, error: Exception) -> str:
        cause = _cause(error)
        with contextlib.suppress(OSError), open(self._log, errors="replace") as log:
            if any("java.lang.OutOfMemoryError" in line for line in log):
                return "Spark's JVM ran out of memory. Raise spark.conf.spark.driver.memory, or the executors'"
        try:
            self.session.sparkContext.statusTracker().getActiveStageIds()
        except Exception:
            return "Spark's JVM has died, as it does when the machine runs out of memory"
        if "exited unexpectedly" in str(error) or "MemoryError" in cause:
            return f"a task was killed or crashed, as it is when it runs out of memory. {OUT_OF_MEMORY}"
        if re.search("ModuleNotFoundError|ImportError|Cannot run program", str(error)):
            return f"Spark gave up: {cause}\nEvery executor needs Python and Kingmaker's libraries"
        return f"Spark gave up: {cause}\nEvery executor must reach the raw files and the lake by the same names"

    def _follow(self, collecting: Future[list[bytes]], bar: Any) -> None:
        context = self.session.sparkContext
        tracker, patience = context.statusTracker(), time.monotonic() + _PATIENCE_S
        try:
            while wait([collecting], timeout=0.25).not_done:
                stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
                bar.update(max([bar.n, *(stage.numCompletedTasks for stage in stages)]) - bar.n)
                if any(stage.numActiveTasks for stage in stages):
                    patience = time.monotonic() + _PATIENCE_S
                elif time.monotonic() > patience:
                    patience += _PATIENCE_S
                    paths.require_an_answer("Spark master", context.master)
                    progress.notice(f"Waiting for {context.master} to have a free executor")
        except KeyboardInterrupt:
            with contextlib.suppress(Exception):  # the JVM may have had the same signal
                context.cancelAllJobs()
            raise


@contextlib.contextmanager
def spark_runner(config: SparkConfig) -> Iterator[SparkRunner]:
    runner = SparkRunner(config)
    with runner.cleanup:
        yield runner


def _collect(job: Any, result: Future[list[bytes]]) -> None:
    try:
        result.set_result(job.collect())
    except Exception as error:
        result.set_exception(error)


def _cause(error: Exception) -> str:
    """Out of the Python and Java tracebacks that Spark wraps it in."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line for line in lines if re.match(r"(: )?[\w.]+(Error|Exception): ", line)), lines[0]).lstrip(": ")

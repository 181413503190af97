"""Spark as a `Runner`. A row of the DataFrame is one task's paths; no match data enters the JVM or the driver."""

import contextlib
import math
import pickle
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import pyarrow as pa

from kingmaker.pipelines.base import progress
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.runner import run_tasks
from kingmaker.pipelines.jobs.spark_session import spark_session

T = TypeVar("T")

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

    def width(self, work: float) -> int:
        if self._config.tasks:
            return self._config.tasks
        cores = self.session.sparkContext.defaultParallelism
        rounds = min(math.ceil(work / _TASK_S / cores), max(_ENOUGH_TASKS // cores, 4))
        return min(cores * rounds, math.ceil(work / _LEAST_TASK_S)) or 1

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        if not tasks:
            return []
        session = self.session
        session.conf.set("spark.sql.leafNodeDefaultParallelism", len(tasks))
        rows = pa.table({"number": range(len(tasks)), "task": [pickle.dumps(task) for task in tasks]})
        job = session.createDataFrame(rows).mapInArrow(run_tasks, "number long, result binary")
        with ThreadPoolExecutor(1) as pool, progress.bar(label, len(tasks), "tasks") as bar:
            collecting = pool.submit(job.toArrow)
            try:
                self._follow(collecting, bar)
                collected = collecting.result()
            except Exception as error:
                raise KingmakerError(
                    f"Spark gave up: {_cause(error)}\nThe lake is as it was. Every executor needs Kingmaker's "
                    f"libraries, and must reach the raw files and the lake by the same names. See {self._log}"
                ) from error
            bar.update(len(tasks) - bar.n)
        results = [pickle.loads(each) for each in collected.sort_by("number")["result"].to_pylist()]
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def _follow(self, collecting: Future[pa.Table], bar: Any) -> None:
        context = self.session.sparkContext
        tracker, patience = context.statusTracker(), time.monotonic() + _PATIENCE_S
        try:
            while wait([collecting], timeout=0.25).not_done:
                stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
                bar.update(max([bar.n, *(stage.numCompletedTasks for stage in stages)]) - bar.n)
                if any(stage.numActiveTasks for stage in stages):
                    patience = time.monotonic() + _PATIENCE_S
                elif time.monotonic() > patience:
                    patience = math.inf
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


def _cause(error: Exception) -> str:
    """Out of the Python and Java tracebacks that Spark wraps it in."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line for line in lines if re.match(r"(: )?[\w.]+(Error|Exception): ", line)), lines[0]).lstrip(": ")

"""Spark as a `Runner`. A row of the DataFrame is one task's paths; no match data enters the JVM or the driver."""

import contextlib
import logging
import math
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

import pipelines
from pipelines import progress
from pipelines.errors import KingmakerError
from pipelines.jobs.config import SparkConfig
from pipelines.jobs.java import find_java
from pipelines.jobs.spark_worker import run_tasks

T = TypeVar("T")

_TASK_S = 2.0  # long enough to hide a task's overhead, short enough to show progress and to retry cheaply
_LEAST_TASK_S = 0.2
_DEFAULTS = {
    "spark.app.name": "kingmaker",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.maxResultSize": "0",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.executorEnv.OMP_NUM_THREADS": "1",
}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The JVM only hands out tasks, so start-up matters more than peak speed.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


class SparkRunner:
    """Spark starts at the first task, so a run with nothing new to read never waits for it."""

    def __init__(self, config: SparkConfig) -> None:
        self._config = config
        self._session: Any = None
        self.cleanup = contextlib.ExitStack()

    @property
    def session(self) -> Any:
        if self._session is None:
            self._session = self._start()
        return self._session

    def width(self, work: float) -> int:
        if self._config.tasks:
            return self._config.tasks
        cores = self.session.sparkContext.defaultParallelism
        return min(cores * math.ceil(work / _TASK_S / cores), math.ceil(work / _LEAST_TASK_S)) or 1

    def run(self, label: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        if not tasks:
            return []
        session = self.session
        session.conf.set("spark.sql.leafNodeDefaultParallelism", len(tasks))
        rows = pa.table({"number": range(len(tasks)), "task": [pickle.dumps(task) for task in tasks]})
        job = session.createDataFrame(rows).mapInArrow(run_tasks, "number long, result binary")
        tracker = session.sparkContext.statusTracker()
        with ThreadPoolExecutor(1) as pool, progress.bar(label, len(tasks), "tasks") as bar:
            collecting = pool.submit(job.toArrow)
            try:
                while wait([collecting], timeout=0.25).not_done:
                    stages = [tracker.getStageInfo(stage) for stage in tracker.getActiveStageIds()]
                    bar.update(max([bar.n, *(stage.numCompletedTasks for stage in stages if stage)]) - bar.n)
            except KeyboardInterrupt:
                with contextlib.suppress(Exception):  # the JVM may have had the same signal
                    session.sparkContext.cancelAllJobs()
                raise
            results = [pickle.loads(each) for each in collecting.result().sort_by("number")["result"].to_pylist()]
            bar.update(len(tasks) - bar.n)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def _start(self) -> Any:
        from pyspark.sql import SparkSession

        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        master = self._config.master or (None if submitted else "local[*]")
        settings = _DEFAULTS | ({"spark.master": master} if master else {})
        environment = {} if submitted else {"PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}
        if not submitted:
            environment["JAVA_HOME"] = find_java()
        if master and master.startswith("local"):
            settings |= _LOCAL
            environment["SPARK_LOCAL_IP"] = "127.0.0.1"
            roots = [str(Path(pipelines.__file__).parent.parent), os.environ.get("PYTHONPATH")]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, roots))
        os.environ.update(environment)
        logging.getLogger("py4j").setLevel(logging.CRITICAL)
        descriptor, log = tempfile.mkstemp(prefix="kingmaker-spark-", suffix=".log")
        progress.notice(f"Starting Spark; its log is {log}")
        try:
            with _stderr_to(descriptor):
                session = SparkSession.builder.config(map=settings | self._config.conf).getOrCreate()
        except Exception as error:
            raise KingmakerError(f"Spark did not start: {str(error).strip().splitlines()[0]}; see {log}") from error
        self.cleanup.callback(_stop, session)
        if not session.sparkContext.master.startswith("local"):
            folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
            package = Path(pipelines.__file__).parent
            shutil.copytree(package, f"{folder}/code/pipelines", ignore=shutil.ignore_patterns("__pycache__"))
            session.sparkContext.addPyFile(shutil.make_archive(f"{folder}/kingmaker", "zip", f"{folder}/code"))
        return session


@contextlib.contextmanager
def spark_runner(config: SparkConfig) -> Iterator[SparkRunner]:
    runner = SparkRunner(config)
    with runner.cleanup:
        yield runner


def _stop(session: Any) -> None:
    with contextlib.suppress(Exception):  # a JVM that was interrupted or has died needs no stopping
        session.stop()


@contextlib.contextmanager
def _stderr_to(descriptor: int) -> Iterator[None]:
    """The JVM keeps the standard error that it was started with."""
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(descriptor, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(descriptor)

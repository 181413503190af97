"""A Spark session: on this machine's loopback, on a cluster, or as `spark-submit` set it up."""

import contextlib
import fcntl
import logging
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kingmaker.pipelines.base import package, progress
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import require_an_answer
from kingmaker.pipelines.jobs import spark_internals
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.java import find_java

_ON_THIS_MACHINE = re.compile(r"local|spark://(127\.0\.0\.1|localhost):")
_LOG_KEPT_S = 3600
_DEFAULTS = {
    "spark.app.name": "kingmaker",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.maxResultSize": "0",
    # Else a JVM out of heap can lose its scheduler's thread and live on.
    "spark.driver.defaultJavaOptions": "-XX:+ExitOnOutOfMemoryError -XX:+DisplayVMOutputToStderr -XX:-UsePerfData",
    "spark.executorEnv.OMP_NUM_THREADS": "1",
}
# Numba caches what it compiles from the shipped package. An executor may have no home, but has a working folder.
_CLUSTER = {"spark.executorEnv.XDG_CACHE_HOME": "."}
_LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The JVM only hands out tasks, so start-up matters more than peak speed.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


class SparkError(KingmakerError):
    """Spark itself failed, so its log is kept."""


@contextlib.contextmanager
def spark_session(config: SparkConfig) -> Iterator[tuple[Any, str]]:
    """Gives the session and where its log is."""
    from pyspark.sql import SparkSession

    submitted = spark_internals.submitted_settings()
    given = submitted | config.conf | ({"spark.master": config.master} if config.master else {})
    master = given.setdefault("spark.master", "local[*]")
    local, nearby = master.startswith("local"), bool(_ON_THIS_MACHINE.match(master))
    require_an_answer("Spark master", master)
    if not submitted:
        os.environ["JAVA_HOME"] = find_java()
    if nearby:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    if local:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(package.FOLDER.parent), os.getenv("PYTHONPATH")]))
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    with contextlib.ExitStack() as cleanup:
        log = "spark-submit's output" if submitted else cleanup.enter_context(_log_file())
        with contextlib.nullcontext() if submitted else _stderr_to(log):
            settings = _DEFAULTS | (_LOOPBACK if nearby else {}) | ({} if local else _CLUSTER) | given
            try:
                session = SparkSession.builder.config(map=settings).getOrCreate()
            except Exception as error:
                cause = str(error).strip().splitlines()[0]
                raise SparkError(f"Spark did not start: {cause}; see {log}") from error
        cleanup.callback(_stop, session)
        # Another machine's Python need not lie where this one's does.
        python = os.environ.get("PYSPARK_PYTHON", sys.executable if nearby else "python3")
        spark_internals.set_executor_python(session, given.get("spark.pyspark.python", python))
        if not local:
            session.sparkContext.addPyFile(package.zip_package(cleanup.enter_context(tempfile.TemporaryDirectory())))
        yield session, log


def _stop(session: Any) -> None:
    with contextlib.suppress(Exception):  # a JVM that was interrupted or has died needs no stopping
        session.stop()


@contextlib.contextmanager
def _log_file() -> Iterator[str]:
    """It is deleted at the end, unless Spark fails. Those that earlier runs left go after an hour."""
    for left in Path(tempfile.gettempdir()).glob("kingmaker-spark-*.log"):
        with contextlib.suppress(OSError), left.open("ab") as file:  # another user's, or that of a run still going
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.time() - left.stat().st_mtime > _LOG_KEPT_S:
                left.unlink()
    descriptor, log = tempfile.mkstemp(prefix="kingmaker-spark-", suffix=".log")
    progress.notice(f"Starting Spark; its log is {log}")
    with open(descriptor, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        try:
            yield log
        finally:
            if not isinstance(sys.exception(), SparkError):
                Path(log).unlink(missing_ok=True)


@contextlib.contextmanager
def _stderr_to(log: str) -> Iterator[None]:
    """The JVM keeps the standard error that it was started with."""
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(descriptor, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(descriptor)

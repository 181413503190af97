"""A Spark session: on this machine's loopback, on a cluster, or as `spark-submit` set it up."""

import contextlib
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from kingmaker.pipelines.base import package, progress
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import require_an_answer
from kingmaker.pipelines.jobs import spark_internals
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.java import find_java

_ON_THIS_MACHINE = re.compile(r"local|spark://(127\.0\.0\.1|localhost):")
_DEFAULTS = {
    "spark.app.name": "kingmaker",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.maxResultSize": "0",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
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
        with contextlib.nullcontext("spark-submit's output") if submitted else _stderr_to_a_file() as log:
            settings = _DEFAULTS | (_LOOPBACK if nearby else {}) | ({} if local else _CLUSTER) | given
            try:
                session = SparkSession.builder.config(map=settings).getOrCreate()
            except Exception as error:
                cause = str(error).strip().splitlines()[0]
                raise KingmakerError(f"Spark did not start: {cause}; see {log}") from error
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
def _stderr_to_a_file() -> Iterator[str]:
    """The JVM keeps the standard error that it was started with."""
    descriptor, log = tempfile.mkstemp(prefix="kingmaker-spark-", suffix=".log")
    progress.notice(f"Starting Spark; its log is {log}")
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(descriptor, 2)
    try:
        yield log
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(descriptor)

"""What a user is told when Spark or a task runs out of memory or dies, and what is left behind."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from kingmaker.pipelines.jobs.runner import packed, run_task, unpacked

RUN = """
import functools, os, signal, sys, threading, time, psutil
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.spark import spark_runner

try:
    with spark_runner(SparkConfig("local[1]", {"spark.driver.memory": "500m"})) as runner:
        assert runner.run("Working", [functools.partial(len, os.urandom(1 << 20))] * 60) == [1 << 20] * 60
        assert runner.session.sparkContext.statusTracker().getStageInfo(0).numTasks == 60
        (jvm,), start = psutil.Process().children(), time.monotonic()
        if sys.argv[1] == "jvm":
            threading.Timer(1, jvm.kill).start()
        tasks = {
            "jvm": [functools.partial(time.sleep, 5)] * 100,
            "task": [functools.partial(signal.raise_signal, signal.SIGKILL)],
            "heap": [functools.partial(os.urandom, 30 << 20)] * 30,
        }
        runner.run("Failing", tasks.get(sys.argv[1], []))
except KingmakerError as error:
    print(time.monotonic() - start, error)
"""


def test_a_task_out_of_memory_says_so():
    assert "ran out of memory" in str(unpacked(run_task(packed(partial(np.empty, 1 << 58, np.int8)))))


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("fault", "said"), [("jvm", "JVM has died"), ("task", "out of memory"), ("heap", "JVM ran out")]
)
def test_a_death_is_an_error_that_names_it_and_only_then_is_the_log_kept(fault, said, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    stale = tmp_path / "kingmaker-spark-old.log"
    stale.touch()
    os.utime(stale, (0, 0))
    output = subprocess.run([sys.executable, "-c", RUN, fault], env=environment, capture_output=True, text=True)
    assert said in output.stdout and "libraries" not in output.stdout, output
    assert fault != "jvm" or float(output.stdout.split()[0]) < 10
    assert len(list(tmp_path.glob("*.log"))) == 1 and not stale.exists()

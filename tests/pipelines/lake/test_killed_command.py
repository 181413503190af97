import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from kingmaker.pipelines.jobs.etl import etl
from tests import dumps
from tests.reading import committed, contents
from tests.runners import InProcess


def start(raw, lake):
    """The real command, from the moment that Spark is up."""
    command = [sys.executable, "-m", "kingmaker", "etl", raw, "--out", lake]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)
    seen = b""
    while b"Reading files" not in seen:
        more = process.stderr.read1()
        assert more, seen
        seen += more
    return process


@pytest.mark.cluster
@pytest.mark.timeout(3600)
def test_twenty_kills_at_random_moments_lose_and_double_no_row(tmp_path):
    raw = dumps.save_tick_dump(dumps.save_riot(tmp_path / "raw", range(50)), *dumps.tick_dump(100))
    (raw / "timeline" / "0.json").unlink()
    etl([raw], before := tmp_path / "before", runner=InProcess())
    dumps.save_tick_dump(dumps.save_riot(raw, [0, *range(50, 100)]), *dumps.tick_dump(101))
    process, began = start(raw, after := shutil.copytree(before, tmp_path / "after")), time.monotonic()
    process.communicate()
    seconds, states, rng, kills = time.monotonic() - began, [committed(before), contents(after)], random.Random(0), 0
    while kills < 20:
        process = start(raw, lake := shutil.copytree(before, tmp_path / "lake"))
        time.sleep(rng.random() * seconds)
        # The driver alone, which leaves its JVM and tasks to find out, or the driver and the JVM together.
        (os.kill if kills % 2 else os.killpg)(process.pid, signal.SIGKILL)
        kills += process.wait() == -signal.SIGKILL
        assert committed(lake) in states
        etl([raw], lake, runner=InProcess())
        assert contents(lake) == states[1]
        lake.rename(tmp_path / f"done-{process.pid}")

"""A standalone master with two workers, whose Python has no Kingmaker and whose data is all on S3."""

import contextlib
import socket

import psutil
import pytest

from kingmaker.pipelines.lake.lake import Lake
from tests.cluster.servers import ROOT, in_background, kill, listening, run, wait_until
from tests.reading import contents

SERVICES = ("s3", "spark")

pytestmark = [pytest.mark.timeout(1200), pytest.mark.xdist_group("spark")]


@pytest.fixture(scope="module")
def uploaded(stack, raw):
    return stack.upload(raw, "raw")


@pytest.fixture
def env(stack, node_python):
    run(node_python, "-c", "import kingmaker", cwd=stack.folder, code=1)
    return stack.env | {"PYSPARK_PYTHON": str(node_python), "PYSPARK_DRIVER_PYTHON": "python"}


def test_an_executor_killed_in_mid_task_changes_no_row(stack, env, uploaded, lake, tmp_path):
    out, log = "s3://kingmaker/killed", tmp_path / "log"
    settings = ["--set", f"spark.master={env['SPARK_MASTER_URL']}", "--set", "spark.tasks=6"]

    def sampling_executor():
        """Its first task of this stage compiles for seconds, so it is caught at work."""
        for executor in stack.process("spark-worker-1").children() if "Sampling" in log.read_text() else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(each.status() == psutil.STATUS_RUNNING for each in executor.children(recursive=True)):
                    return executor
        return None

    with in_background("kingmaker", "etl", uploaded, "--out", out, *settings, env=env, log=log) as driver:
        executor = wait_until(sampling_executor, driver)
        assert listening([*stack.processes, *driver.children(recursive=True)]) == {"127.0.0.1"}
        with open(log.read_text().partition("its log is ")[2].splitlines()[0]) as file:
            kill(executor)
            assert driver.wait() == 0, log.read_text()
            spark_log = file.read()
    assert "Lost task" in spark_log
    tables = contents(stack.download(out, tmp_path / "copy"))
    assert len(tables["samples"]) and tables == contents(lake)
    assert Lake(out).fingerprint == Lake(lake).fingerprint
    logs = [*stack.folder.glob("logs/*"), *stack.folder.glob("spark/*/*/*/std*"), log]
    said = spark_log + "".join(path.read_text() for path in logs)
    assert not any(stack.secret(name) in said for name in ("s3-secret", "spark"))


@pytest.mark.cluster
def test_spark_submit_makes_the_same_tables(stack, env, uploaded, lake, tmp_path):
    out, earlier = "s3://kingmaker/submitted", set(stack.folder.glob("spark/*/app-*"))
    command = ["spark-submit", "--master", env["SPARK_MASTER_URL"], "kingmaker/__main__.py"]
    run(*command, "etl", uploaded, "--out", out, env=env, cwd=ROOT)
    assert contents(stack.download(out, tmp_path / "copy")) == contents(lake)
    assert len(set(stack.folder.glob("spark/*/app-*")) - earlier) == 2


@pytest.mark.cluster
def test_executors_that_cannot_work_fail_the_job_with_the_cause(stack, env, uploaded, tmp_path):
    settings = [f"spark.master={env['SPARK_MASTER_URL']}", "spark.conf.spark.executorEnv.AWS_SECRET_ACCESS_KEY=wrong"]
    command = ["kingmaker", "etl", uploaded, "--out", "s3://kingmaker/denied", *(f"--set={each}" for each in settings)]
    said = run(*command, env=env, code=1)
    assert "Spark gave up: OSError" in said and "Traceback" not in said
    assert not Lake("s3://kingmaker/denied").files("matches")


def test_a_master_that_does_not_answer_is_named(raw, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{closed.getsockname()[1]}"
        said = run("kingmaker", "etl", raw, "--out", tmp_path / "lake", f"--set=spark.master={master}", code=1)
    assert f"no Spark master answers at {master}" in said

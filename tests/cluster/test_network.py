"""Spark, Ray, S3 and MLflow on hosts that share no disk, and whose links are cut. Every timeout is the default one."""

import re
import shutil
import socket
import time
from pathlib import Path

import psutil
import pytest

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.lake.lake import Lake
from tests.cluster import hosts
from tests.cluster.servers import download, require, upload, wait_until
from tests.cluster.trainings import EVERY_TEN_STEPS, Experiment, settings
from tests.reading import contents

KINGMAKER = (hosts.PYTHON, "-m", "kingmaker")
RAW = "s3://kingmaker/raw"

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1200), pytest.mark.xdist_group("network")]


@pytest.fixture(scope="module")
def network(raw, lake):
    require("s3", "mlflow")
    with hosts.network() as made:
        made.up("s3")
        for name, folder in (("raw", raw), ("lake", lake)):
            shutil.copytree(folder, made["seaweedfs"].work / name)
            made["seaweedfs"].call(put, name)
        yield made


@pytest.fixture(scope="module")
def etl(network):
    network.up("spark")
    master = f"--set=spark.master={network.env['SPARK_MASTER_URL']}"
    return [*KINGMAKER, "etl", RAW, master, "--set=spark.tasks=6", "--out"]


@pytest.fixture(scope="module")
def submit(network):
    network.up("mlflow")
    network.up("ray")
    data = ["--data", "s3://kingmaker/lake", "--game", "lol", "--set=train.checkpoints=s3://kingmaker/checkpoints"]
    return [*KINGMAKER, "submit", "train", "joint", *data]


# These run on a host.


def put(name):
    upload(paths.resolve(RAW)[0], hosts.WORK / name, name)


def fetch(location):
    download(paths.resolve(location)[0], location, hosts.WORK / "copy")
    return Lake(location).fingerprint


def matches(location):
    return Lake(location).dataset("matches").count_rows()


def wait_for_a_task():
    def running():
        found = psutil.process_iter(["cmdline", "status"])
        return any("pyspark.daemon" in (p.info["cmdline"] or ()) and p.info["status"] == "running" for p in found)

    wait_until(running, seconds=60)


def wait_for_validations(uri, count):
    wait_until(lambda: len(Experiment(uri, "kingmaker").steps) >= count, seconds=180)


def outcome(uri):
    experiment = Experiment(uri, "kingmaker")
    return [each.info.status for each in experiment.runs], len(experiment.versions), experiment.steps


def knock(address, port):
    with socket.socket() as connection:
        connection.settimeout(1)
        try:
            connection.connect((address, port))
        except OSError as error:
            return type(error)
    return None


def test_hosts_share_no_disk_have_no_way_out_and_are_cut_off_in_silence(network, tmp_path):
    client, store = network["client"], network["seaweedfs"]
    assert store.call(Path.exists, hosts.WORK / "raw") and not client.call(Path.exists, hosts.WORK / "raw")
    assert not any(client.call(Path.exists, path) for path in (store.disk, tmp_path))
    assert "ro" in client.run("findmnt", "--noheadings", "--output=VFS-OPTIONS", "/").strip().split(",")
    assert [line.split()[0] for line in client.run("ip", "route").splitlines()] == ["192.168.77.0/24"]
    server = hosts.ADDRESSES[store.name], int(network.env["AWS_ENDPOINT_URL"].rpartition(":")[2])
    with store.cut():
        assert client.call(knock, *server) is TimeoutError
    assert client.call(knock, *server) is None


def test_a_spark_worker_cut_off_in_mid_task_changes_no_row(network, etl, lake, tmp_path):
    client, worker, log = network["client"], network["spark-worker-1"], tmp_path / "log"
    worker.run("env", "--chdir=/", "python3", "-c", "import kingmaker", code=1)
    with client.in_background(*etl, "s3://kingmaker/cut", log=log) as driver:
        wait_until(lambda: "Sampling" in log.read_text(), driver)
        worker.call(wait_for_a_task)  # the first of this stage compiles for seconds
        with next(client.disk.glob("kingmaker-spark-*.log")).open() as spark_log, worker.cut():
            assert driver.wait(240) == 0, log.read_text()
            assert re.search(rf"Lost executor \d+ on {hosts.ADDRESSES[worker.name]}", spark_log.read())
    assert client.call(fetch, "s3://kingmaker/cut") == Lake(lake).fingerprint
    tables = contents(client.work / "copy")
    assert len(tables["samples"]) and tables == contents(lake)


def test_a_store_cut_off_stops_the_run_and_leaves_the_lake_as_it_was(network, etl, tmp_path):
    client, log = network["client"], tmp_path / "log"
    with client.in_background(*etl, "s3://kingmaker/storeless", log=log) as driver:
        wait_until(lambda: "Building tables" in log.read_text(), driver)
        with network["seaweedfs"].cut():
            assert driver.wait(240) == 1, log.read_text()
    assert "NETWORK_CONNECTION" in log.read_text() and "Traceback" not in log.read_text()
    assert client.call(matches, "s3://kingmaker/storeless") == 0


def test_a_run_that_waits_for_executors_stops_when_the_master_is_cut_off(network, etl, tmp_path):
    log, too_large = tmp_path / "log", "--set=spark.conf.spark.executor.memory=64g"
    with network["client"].in_background(*etl, "s3://kingmaker/masterless", too_large, log=log) as driver:
        wait_until(lambda: "Reading files" in log.read_text(), driver)
        with network["spark-master"].cut():
            assert driver.wait(120) == 1
    assert "no Spark master answers" in log.read_text()


def test_a_training_outlasts_a_node_and_mlflow_cut_off(network, submit, tmp_path):
    client, log, uri = network["client"], tmp_path / "log", network.env["MLFLOW_TRACKING_URI"]
    with client.in_background(*submit, *settings(**EVERY_TEN_STEPS), log=log) as job:
        wait_until(lambda: "Starting on 2 workers" in log.read_text(), job)
        client.call(wait_for_validations, uri, 2)
        with network["ray-node"].cut():
            began = time.monotonic()
            with network["mlflow"].cut():
                wait_until(lambda: "The cluster cannot start 2 workers" in log.read_text(), job, seconds=300)
            assert job.wait(240) == 0, log.read_text()
    print(f"Registered {time.monotonic() - began:.0f} s after the cut")
    assert re.search(r"Resuming from step [1-9]\d* on 1 worker", log.read_text())
    statuses, versions, steps = client.call(outcome, uri)
    assert (statuses, versions) == (["FINISHED"], 1)
    assert set(steps) == set(range(10, EVERY_TEN_STEPS["train_steps"] + 1, 10))


def test_submit_says_when_the_head_is_cut_off(network, submit, tmp_path):
    log = tmp_path / "log"
    with network["client"].in_background(*submit, "--set=train.steps=100000000", "--workers=1", log=log) as job:
        wait_until(lambda: "Tailing logs" in log.read_text(), job)
        with network["ray-head"].cut():
            assert job.wait(120) == 1
    assert "may still be running" in log.read_text()

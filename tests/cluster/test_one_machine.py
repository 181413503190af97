"""With default settings, where each command starts and stops its own Spark or Ray."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess

import psutil
import pytest

from tests.cluster.servers import ROOT, alive, in_background, listening, plain_environment, run, wait_until
from tests.cluster.trainings import Experiment, settings

pytestmark = pytest.mark.timeout(1800)


def joint(lake, **values):
    return ["train", "joint", "--data", lake, "--game", "lol", *settings(**values)]


def another_rays_port():
    try:
        return socket.create_server(("127.0.0.1", 52365))
    except OSError:  # a real one holds it
        return contextlib.nullcontext()


def marked(folder, seen):
    """Adds the processes that descend from a command of this test, even those that have lost their parent."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process not in seen and process.environ().get("KINGMAKER_TEST") == str(folder):
                seen |= {process, *process.children(recursive=True)}
    return seen


@pytest.mark.cluster
@pytest.mark.parametrize("command", ["etl", "train", "submit"])
def test_it_listens_on_loopback_and_ctrl_c_leaves_no_process(command, raw, lake, tmp_path):
    arguments, working = {
        "etl": (["etl", raw, "--out", "lake"], "Building tables"),
        "train": (joint(lake, train_steps=10**8), "Starting on"),
        "submit": (["submit", *joint(lake, train_steps=10**8)], "Starting on"),
    }[command]
    log, env = tmp_path / "log", plain_environment() | {"KINGMAKER_TEST": str(tmp_path)}
    with another_rays_port(), in_background("kingmaker", *arguments, env=env, cwd=tmp_path, log=log) as driver:
        wait_until(lambda: working in log.read_text(), driver)
        started = marked(tmp_path, set())
        assert listening(started) == {"127.0.0.1"}
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.wait() == 130, log.read_text()
    wait_until(lambda: not any(map(alive, marked(tmp_path, started))), seconds=30)
    assert "Traceback" not in log.read_text()


@pytest.mark.cluster
def test_a_loss_that_is_not_finite_on_a_worker_promotes_nothing(lake, tmp_path):
    said = run("kingmaker", *joint(lake, train_steps=200, train_learning_rate="1.0e+30"), cwd=tmp_path, code=1)
    experiment = Experiment(f"sqlite:///{tmp_path}/data/mlflow.db", "kingmaker")
    assert "not finite" in said and said.count("Starting on") == 1
    assert [each.info.status for each in experiment.runs] == ["FAILED"] and not experiment.versions


@pytest.mark.cluster
def test_nothing_tries_an_outside_host(raw, tmp_path):
    """In a network that has only loopback, with every connection and datagram of every process traced."""
    alone = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if not all(map(shutil.which, ("unshare", "strace", "ip"))) or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("needs strace, ip and the right to make a network namespace")
    script = f"""
        ip link set lo up
        kingmaker etl {raw} --out lake
        kingmaker submit train joint --data lake --game lol --set train.steps=20
        kingmaker predict {raw}/1*.json --out curve.csv
        kingmaker simulate --matches 3 --out arena
        kingmaker etl arena --out lake
        kingmaker train policy --data lake --game arena --set train.steps=2 --set ray.enabled=false
        kingmaker play --matches 1
        cd {ROOT}
        trap 'python -m infra.stack down --folder {tmp_path}/stack' EXIT
        python -m infra.stack up ray spark --folder {tmp_path}/stack
    """
    trace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg", "--string-limit=0"]
    run(*alone, *trace, "--output=calls", "bash", "-ec", script, cwd=tmp_path)
    hosts = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (tmp_path / "calls").read_text())
    assert {host.removeprefix("::ffff:") for host in hosts} - {"::1"} == {"127.0.0.1"}


def test_an_mlflow_that_never_answers_stops_a_training_before_ray_starts(lake, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = plain_environment() | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        said = run("kingmaker", *joint(lake), env=env, cwd=tmp_path, code=1)
    assert "no answer in 10 s" in said and not list(tmp_path.iterdir())

"""The loop on a real Ray cluster, started once."""

import os
from pathlib import Path

import msgspec
import pytest
import torch

from kingmaker.cli import main
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.cluster.config import RayConfig
from kingmaker.training.cluster.session import Cluster
from kingmaker.training.engine.loop import fit
from kingmaker.training.registry.loading import load_model
from tests.joint_lakes import riot_lake
from tests.toy import toy_plan

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="two workers need two cores")

# Every Python process of the cluster notes and refuses any look-up or connection that would leave this machine.
GUARD = """
import os, socket, sys
def guard(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in (None, "127.0.0.1", "::1", "localhost", socket.gethostname()):
            print(host, file=open(os.path.join(os.path.dirname(__file__), "outside"), "a"), flush=True)
            raise OSError("refused by the test")
sys.addaudithook(guard)
"""


@pytest.fixture(scope="class")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    (folder / "sitecustomize.py").write_text(GUARD)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(__file__).parents[3])]))
        patch.delenv("RAY_ADDRESS", raising=False)
        yield folder / "outside"


@pytest.fixture(scope="class")
def cluster(guard, tmp_path_factory):
    with Cluster(RayConfig(workers=2, threads=1, gpu=False, logs=str(tmp_path_factory.mktemp("logs")))) as cluster:
        cluster.start()
        yield cluster


def listening():
    import psutil  # Ray brings it

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for each in psutil.net_connections() if each.status == "LISTEN"]
    return {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.pid in {p.pid for p in family}}


class TestOneCluster:
    def test_two_workers_match_one_on_unequal_pieces_and_stay_on_loopback(self, cluster, guard, tmp_path):
        from kingmaker.training.cluster.workers import fit_on_cluster

        # Most batches lack a label for one head, and the one validation row leaves a worker with none.
        plan, alone, together, hosts = toy_plan(steps=300), [], [], set()

        def note(progress):
            together.append(progress)
            hosts.update(listening() if len(together) == 1 else ())

        fit_on_cluster(plan, cluster, str(tmp_path), note)
        expected = fit(toy_plan(steps=300), on_progress=alone.append)
        torch.testing.assert_close(plan.model.state_dict(), expected.state_dict(), atol=1e-4, rtol=0)
        assert [each.loss for each in together] == pytest.approx([each.loss for each in alone], abs=1e-4)
        assert hosts == {"127.0.0.1"}
        assert not guard.exists()

    def test_more_than_the_cluster_has_is_refused_with_the_numbers(self, cluster):
        with pytest.raises(KingmakerError, match=r"9999 workers with 1 CPU each do not fit: .* has \d+ CPUs"):
            Cluster(msgspec.structs.replace(cluster.config, workers=9999)).layout()


@pytest.mark.cluster
def test_a_submitted_job_trains_on_two_workers_and_registers_here(guard, tmp_path, monkeypatch):
    riot_lake(tmp_path, range(30))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    Path("short.yaml").write_text("train: {steps: 20}")
    assert main(["submit", "train", "joint", "--data", "lake", "--workers", "2", "--config", "short.yaml"]) == 0
    assert load_model("joint", game="lol").trained_on
    assert not guard.exists()

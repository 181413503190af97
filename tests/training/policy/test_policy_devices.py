"""The policy trains alike on one worker and on two, and on the CPU and GPUs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing

from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.policy import features
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.spec import PolicySpec
from tests.plays import match_of, sampled, skirmish


def gpus(count):
    return pytest.mark.skipif(torch.cuda.device_count() < count, reason=f"needs {count} CUDA device(s)")


@pytest.fixture(scope="module")
def columns():
    """An odd number of rows, so that the shards are unequal, and so few to a batch that some lack an action."""
    return features.decode(sampled(match_of(skirmish(0))).take(list(range(0, 1010, 10))))


def losses(columns, device, precision="float32"):
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    model = Policy(PolicySpec(game="hok", heroes=tuple(range(101, 111))))
    stream, found = Stream.from_columns(columns, features.collate), []
    schedule = Schedule(steps=12, batch_size=16, validations=3, learning_rate=3e-4, precision=precision)
    fit(Plan(model, stream, stream, schedule), device, on_progress=lambda progress: found.append(progress.metrics))
    return [each["validation/loss"] for each in found if each]


def worker(rank, columns, kind, folder):
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    torch.set_num_threads(1)
    if kind == "cuda":
        torch.cuda.set_device(rank)
    dist.init_process_group("nccl" if kind == "cuda" else "gloo", f"file://{folder}/store", world_size=2, rank=rank)
    torch.save(losses(columns, f"cuda:{rank}" if kind == "cuda" else "cpu"), folder / f"{rank}.pt")
    dist.destroy_process_group()


@pytest.mark.parametrize("kind", ["cpu", pytest.param("cuda", marks=gpus(2))])
def test_two_workers_match_one(columns, kind, tmp_path):
    alone = losses(columns, kind)
    torch.multiprocessing.spawn(worker, (columns, kind, tmp_path), nprocs=2)
    assert alone[-1] < alone[0] - 0.05
    for rank in range(2):
        assert torch.load(tmp_path / f"{rank}.pt") == pytest.approx(alone, abs=2e-3)


def test_the_policy_its_loader_and_the_loop_need_only_pytorch_numpy_and_pyarrow():
    absent = ["msgspec", "numba", "scipy", "mlflow", "ray", "pyspark", "lightgbm"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import tests.bench.rows_gpu"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], check=True)

import os

import pytest
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.devices import local_device
from kingmaker.training.engine.plan import Schedule


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a PyTorch that cannot use a GPU")
def test_a_gpu_that_pytorch_cannot_use_is_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla P40'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert local_device(False) == "cpu" and not capsys.readouterr().err
    assert local_device(None) == "cpu" and "cannot use the Tesla P40" in capsys.readouterr().err
    with pytest.raises(KingmakerError, match="cannot use the Tesla P40"):
        local_device(True)


@pytest.mark.parametrize(
    ("batch_size", "gpu", "available", "workers"),
    [(256, True, 8, 1), (8192, True, 8, 8), (8192, True, 6, 4), (256, False, 8, 2), (16, False, 8, 1)],
)
def test_the_default_workers_are_those_that_the_batch_keeps_busy(batch_size, gpu, available, workers):
    assert Schedule(batch_size=batch_size).busy_workers(gpu, available) == workers


def test_a_batch_for_each_worker_uses_them_all():
    schedule = Schedule(batch_size=256, per_worker=True)
    assert schedule.busy_workers(True, 16) == 16 and schedule.on(16).batch_size == 4096
    assert Schedule(batch_size=256).on(16).batch_size == 256

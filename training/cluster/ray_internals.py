"""All that is used of Ray beyond its public interface. pyproject.toml pins its minor version."""

import functools
import os
import socket
import tempfile
import uuid
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch.distributed as dist
from ray._private import parameter, ray_constants
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.v2._internal.callbacks import DatasetsCallback
from ray.train.v2._internal.exceptions import WorkerGroupStartupFailedError, WorkerGroupStartupTimeoutError

STARTUP_ERRORS = (WorkerGroupStartupFailedError, WorkerGroupStartupTimeoutError)


def init_private(**options: Any) -> Any:
    """`ray.init` on loopback. It has no argument for the job agent's port, which another Ray here may hold."""
    ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported before its variable was set
    usual = parameter.RayParams
    parameter.RayParams = functools.partial(usual, dashboard_agent_listen_port=0)
    try:
        return ray.init("local", dashboard_port=0, **options)
    finally:
        parameter.RayParams = usual


class Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's own handler would turn Ctrl-C into a successful exit."""

    def _create_default_callbacks(self) -> list[Any]:
        """Without the one for Ray Data, which is not used, and whose actor takes seconds to start."""
        return [each for each in super()._create_default_callbacks() if not isinstance(each, DatasetsCallback)]


def _join_group(backend: str, meeting: str, rank: int, workers: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)
    dist.init_process_group(backend, meeting, rank=rank, world_size=workers)


class _LoopbackBackend(Backend):
    """Workers meet through a file, because PyTorch's TCP rendezvous listens on every interface."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        self.meeting = Path(tempfile.gettempdir(), f"kingmaker-{uuid.uuid4().hex}")
        backend, uri, workers = backend_config.backend, self.meeting.as_uri(), len(worker_group)
        join = worker_group.execute_single_async
        ray.get([join(rank, _join_group, backend, uri, rank, workers) for rank in range(workers)])

    def on_shutdown(self, worker_group: Any, backend_config: Any) -> None:
        self.meeting.unlink(missing_ok=True)


class LoopbackConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _LoopbackBackend

"""The training loop on Ray Train. Workers send their progress to the driver, which alone talks to MLflow."""

import contextlib
import os
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.v2._internal.callbacks import DatasetsCallback
from ray.train.v2._internal.exceptions import WorkerGroupStartupFailedError, WorkerGroupStartupTimeoutError
from ray.util.queue import Empty, Queue

from pipelines.errors import KingmakerError
from pipelines.paths import resolve
from pipelines.progress import notice
from training.cluster import Cluster
from training.loop import Checkpoint, Progress, fit
from training.plan import Plan

_FILE = "checkpoint.pt"


def fit_on_cluster(plan: Plan, cluster: Cluster, folder: str, on_progress: Callable[[Progress], None]) -> None:
    """Train `plan.model` in place, from the last checkpoint under `folder` if there is one."""
    layout = cluster.layout()
    beside_driver = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}  # any other node may be lost
    messages = Queue(actor_options={"num_cpus": 0, "label_selector": beside_driver})
    filesystem, path = resolve(folder)
    config = {"plan": ray.put(plan), "messages": messages, "threads": layout.threads}

    def attempt(workers: int | tuple[int, int], restarts: int) -> Any:
        trainer = _Trainer(
            _work,
            train_loop_config=config,
            torch_config=_LoopbackConfig() if layout.loopback else TorchConfig(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=layout.gpu, resources_per_worker={"CPU": layout.threads}
            ),
            run_config=ray.train.RunConfig(
                name="ray",
                storage_path=path,
                storage_filesystem=filesystem,
                failure_config=ray.train.FailureConfig(
                    max_failures=cluster.config.max_failures, controller_failure_limit=restarts
                ),
                checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
            ),
        )
        return _follow(trainer, messages, on_progress)

    try:
        try:
            # Not elastic from the start: Ray would keep a killed run's share from it for three minutes.
            result = attempt(layout.workers, 0)
        except ray.train.ControllerError as error:
            if not isinstance(error.controller_failure, WorkerGroupStartupTimeoutError | WorkerGroupStartupFailedError):
                raise
            notice(f"The cluster cannot start {layout.workers} workers now; going on with as many as it can")
            result = attempt((1, layout.workers), cluster.config.max_failures)
    except ray.train.TrainingFailedError as error:
        cause = str(error).strip().splitlines()[-1]
        raise KingmakerError(f"training failed: {cause} (see {cluster.log}); the same command resumes it") from error
    finally:
        ray.kill(messages.actor)
    plan.model.load_state_dict(_read(result.checkpoint)["best"]["weights"])
    plan.model.eval()


class _Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's own handler would turn Ctrl-C into a successful exit."""

    def _create_default_callbacks(self) -> list[Any]:
        """Without the one for Ray Data, which is not used, and whose actor takes seconds to start."""
        return [each for each in super()._create_default_callbacks() if not isinstance(each, DatasetsCallback)]


def _follow(trainer: TorchTrainer, messages: Queue, on_progress: Callable[[Progress], None]) -> Any:
    """The relay ends before this returns: a thread that called Ray after its shutdown would end the process."""
    ended = threading.Event()

    def relay() -> None:
        while not (ended.is_set() and messages.empty()):
            with contextlib.suppress(Empty):
                message = messages.get(timeout=0.25)
                if isinstance(message, Progress):
                    on_progress(message)
                elif isinstance(message, str):
                    notice(message)
                else:
                    raise message

    with ThreadPoolExecutor(1) as pool:
        relaying = pool.submit(relay)
        try:
            result = trainer.fit()
        finally:
            ended.set()
    relaying.result()
    return result


def _work(config: dict[str, Any]) -> None:
    torch.set_num_threads(config["threads"])
    first = ray.train.get_context().get_world_rank() == 0
    messages = config["messages"]

    def tell(message: object) -> None:
        if first:
            messages.actor.put.remote(message)

    def save(checkpoint: Checkpoint) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if first:
                torch.save(checkpoint, Path(folder, _FILE))
            saved = ray.train.Checkpoint.from_directory(folder) if first else None
            ray.train.report({"step": checkpoint["step"]}, saved)
        ray.train.get_all_reported_checkpoints()  # waits until it is the one that a restart would take

    last = ray.train.get_checkpoint()
    resume = _read(last) if last else None
    workers = ray.train.get_context().get_world_size()
    start = f"Resuming from step {resume['step']:,}" if resume else "Starting"
    tell(f"{start} on {workers} worker{'s' * (workers > 1)}")
    try:
        fit(ray.get(config["plan"]), get_device(), resume, tell, save)
    except KingmakerError as error:  # sent, not raised, since Ray would only try again
        messages.put(error)


def _read(checkpoint: Any) -> Checkpoint:
    with checkpoint.as_directory() as folder:
        return dict(torch.load(Path(folder, _FILE), map_location="cpu", weights_only=True))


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


class _LoopbackConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _LoopbackBackend

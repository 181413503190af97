"""The training loop on Ray Train. Workers send their progress to the driver, which alone talks to MLflow."""

import contextlib
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.queue import Empty, Queue

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import resolve
from kingmaker.pipelines.base.progress import notice
from kingmaker.training.cluster.ray_internals import STARTUP_ERRORS, LoopbackConfig, Trainer
from kingmaker.training.cluster.session import Cluster
from kingmaker.training.engine.loop import Checkpoint, Progress, fit
from kingmaker.training.engine.plan import Plan

_FILE = "checkpoint.pt"


def fit_on_cluster(plan: Plan, cluster: Cluster, folder: str, on_progress: Callable[[Progress], None]) -> None:
    """Train `plan.model` in place, from the last checkpoint under `folder` if there is one."""
    layout = cluster.layout(plan.schedule)
    beside_driver = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}  # any other node may be lost
    messages = Queue(actor_options={"num_cpus": 0, "label_selector": beside_driver})
    filesystem, path = resolve(folder)
    config = {"plan": ray.put(plan), "messages": messages, "threads": layout.threads}

    def attempt(workers: int | tuple[int, int], restarts: int) -> Any:
        trainer = Trainer(
            _work,
            train_loop_config=config,
            torch_config=LoopbackConfig() if layout.loopback else TorchConfig(timeout_s=600),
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
            if not isinstance(error.controller_failure, STARTUP_ERRORS):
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

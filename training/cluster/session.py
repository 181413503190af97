"""The Ray cluster that trainings share: the user's own, or a private one on loopback."""

import contextlib
import logging
import math
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from kingmaker.pipelines.base import package
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import require_an_answer
from kingmaker.training.cluster.config import RayConfig
from kingmaker.training.cluster.job import in_job, lasting
from kingmaker.training.cluster.node import private_network, quiet_home

if TYPE_CHECKING:
    from kingmaker.training.engine.plan import Schedule

PROBE_S = 60  # a GPU that is busy for longer goes unchecked


class WorkerLayout(NamedTuple):
    workers: int
    threads: int  # of each
    gpu: bool
    loopback: bool  # all on this machine, and reached only from it


class Cluster:
    """Starts when first needed. Leaving its `with` block stops the processes that it started, and no others."""

    def __init__(self, config: RayConfig, job_server: bool = False) -> None:
        self.config = config
        self.address = config.address or os.environ.get("RAY_ADDRESS")
        self.log = Path(lasting(config.logs), "ray.log")
        self.job_server = job_server
        self.job_url: str | None = None
        self.head_address = ""  # of a private cluster
        self._session: Path | None = None  # its folder
        self._logs = self.log.with_name("ray-workers")
        self._started = False
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._started = False
        self._cleanup.close()

    def start(self) -> None:
        if self._started or not self.config.enabled:
            return
        self._cleanup.enter_context(_environment(_QUIET if self.address else _QUIET | private_network(_TOKEN)))
        import ray
        import ray.train  # sets up its loggers, which are then redirected

        self._cleanup.enter_context(_logging_to(self.log))
        if not ray.is_initialized():
            self._cleanup.callback(self._remove_session)
            self._cleanup.callback(ray.shutdown)
            context = self._join(self.address) if self.address else self._launch()
            session = getattr(context, "address_info", {}).get("session_dir", "Ray's session folder")  # ray:// has none
            self._cleanup.enter_context(_logging_to(self.log))  # `ray.init` has dropped the handler
            logs = self._logs if self._session else f"{session}/logs"
            logging.getLogger("ray").info("The workers' logs are in %s", logs)
        self._started = True

    def layout(self, schedule: "Schedule | None" = None) -> WorkerLayout:
        """What the settings ask for, if the cluster has it."""
        import ray
        import torch

        self.start()
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        cores = [int(node["Resources"]["CPU"]) for node in nodes]
        gpus = [int(node["Resources"].get("GPU", 0)) for node in nodes]
        gpu = self._gpus_work if sum(gpus) and self.config.gpu is not False else bool(self.config.gpu)
        available = max(1, sum(gpus) if gpu else len(nodes))
        workers = self.config.workers or (schedule.busy_workers(gpu, available) if schedule else available)
        usable = [count for count, cards in zip(cores, gpus, strict=True) if cards or not gpu] or [1]
        share = max(1, min(usable) // (min(max(*gpus, 1), workers) if gpu else math.ceil(workers / len(usable))))
        threads = self.config.threads or (share if self.address else min(share, torch.get_num_threads()))
        room = sum(min(count // threads, cards if gpu else count) for count, cards in zip(cores, gpus, strict=True))
        if workers > room:
            raise KingmakerError(
                f"{workers} workers with {threads} CPU{' and 1 GPU' * gpu} each do not fit: the Ray cluster has "
                f"{sum(cores)} CPUs and {sum(gpus)} GPUs on {len(nodes)} node{'s' * (len(nodes) != 1)}"
            )
        loopback = all(node["NodeManagerAddress"] in ("127.0.0.1", "::1") for node in nodes)
        return WorkerLayout(workers, threads, gpu, loopback)

    @cached_property
    def _gpus_work(self) -> bool:
        """Ray counts a node's GPUs by their driver, so each node's own PyTorch is asked."""
        import ray

        from kingmaker.training.engine.devices import accepted, gpu_fault

        probe = ray.remote(num_cpus=0, num_gpus=0.01)(gpu_fault)
        hosts = {
            probe.options(label_selector={"ray.io/node-id": node["NodeID"]}).remote(): node["NodeManagerHostname"]
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("GPU")
        }
        answered, waiting = ray.wait(list(hosts), num_returns=len(hosts), timeout=PROBE_S)
        for each in waiting:
            ray.cancel(each)
        faults = (f"on {hosts[each]}, {fault}" for each in answered if (fault := ray.get(each)))
        return accepted(next(faults, None), bool(self.config.gpu))

    def _join(self, address: str) -> Any:
        import ray

        require_an_answer("Ray head", address)
        # A job has brought its code already.
        code = {} if in_job() else {"py_modules": [str(package.FOLDER)]}
        try:
            return ray.init(address, runtime_env=code, **_SILENT)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise KingmakerError(f"cannot join the Ray cluster at {address}: {error}") from error

    def _launch(self) -> Any:
        from kingmaker.training.cluster.ray_internals import init_private

        home = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kingmaker-ray-"))
        real_home = {"env_vars": {"HOME": str(Path.home())}}  # for the workers to find the user's credentials
        with _environment(quiet_home(Path(home))):
            context = init_private(include_dashboard=self.job_server, runtime_env=real_home, **_SILENT)
        self.job_url = f"http://{context.dashboard_url}" if self.job_server else None
        self.head_address = context.address_info["gcs_address"]
        self._session = Path(context.address_info["session_dir"])
        return context

    def _remove_session(self) -> None:
        """Ray would leave its folder behind. The logs take the place of the last cluster's."""
        if self._session:
            shutil.rmtree(self._logs, ignore_errors=True)
            with contextlib.suppress(OSError):
                shutil.move(self._session / "logs", self._logs)
            shutil.rmtree(self._session, ignore_errors=True)
            self._session = None


_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the whole working directory
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
}
_SILENT = {"log_to_driver": False, "configure_logging": False}
_TOKEN = secrets.token_hex(32)  # Ray reads it once in a process, so every private cluster of this one shares it


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextlib.contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    before = {logger: logger.handlers for logger in map(logging.getLogger, ("ray", "ray.train", "ray.data"))}
    with contextlib.closing(logging.FileHandler(path, encoding="utf-8")) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        for logger in before:
            logger.handlers = [handler]
        try:
            yield
        finally:
            for logger, handlers in before.items():
                logger.handlers = handlers

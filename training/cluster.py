"""The Ray cluster that trainings share: the user's own, or a private one on loopback."""

import contextlib
import logging
import math
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from pipelines.errors import KingmakerError
from training.config import RayConfig


class Layout(NamedTuple):
    workers: int
    threads: int  # of each
    gpu: bool
    loopback: bool  # all on this machine, and reached only from it


class Cluster:
    """Starts when first needed. Leaving its `with` block stops the processes that it started, and no others."""

    def __init__(self, config: RayConfig, job_server: bool = False) -> None:
        self.config = config
        self.address = config.address or os.environ.get("RAY_ADDRESS")
        self.log = Path(config.logs, "ray.log").absolute()
        self.job_server = job_server
        self.job_url: str | None = None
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
        self._cleanup.enter_context(_environment(_QUIET if self.address else _QUIET | _private()))
        import ray
        import ray.train  # sets up its loggers, which are then redirected

        self._cleanup.enter_context(_logging_to(self.log))
        if not ray.is_initialized():
            self._cleanup.callback(ray.shutdown)
            if self.address:
                self._join(self.address)
            else:
                self._launch()
        self._started = True

    def layout(self) -> Layout:
        """What the settings ask for, if the cluster has it."""
        import ray
        import torch

        self.start()
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        cores = [int(node["Resources"]["CPU"]) for node in nodes]
        gpus = [int(node["Resources"].get("GPU", 0)) for node in nodes]
        gpu = sum(gpus) > 0 if self.config.gpu is None else self.config.gpu
        workers = self.config.workers or max(1, sum(gpus) if gpu else len(nodes))
        usable = [count for count, cards in zip(cores, gpus, strict=True) if cards or not gpu] or [1]
        share = max(1, min(usable) // (max(*gpus, 1) if gpu else math.ceil(workers / len(usable))))
        threads = self.config.threads or (share if self.address else min(share, torch.get_num_threads()))
        room = sum(min(count // threads, cards if gpu else count) for count, cards in zip(cores, gpus, strict=True))
        if workers > room:
            raise KingmakerError(
                f"{workers} workers with {threads} CPU{' and 1 GPU' * gpu} each do not fit: the Ray cluster has "
                f"{sum(cores)} CPUs and {sum(gpus)} GPUs on {len(nodes)} node{'s' * (len(nodes) != 1)}"
            )
        return Layout(workers, threads, gpu, all(node["NodeManagerAddress"] in ("127.0.0.1", "::1") for node in nodes))

    def _join(self, address: str) -> None:
        import ray

        try:
            ray.init(address, log_to_driver=False, configure_logging=False)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise KingmakerError(f"cannot join the Ray cluster at {address}: {error}") from error

    def _launch(self) -> None:
        import ray

        ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported before its variable was set
        # Even with usage statistics off, a Ray head asks the clouds' metadata hosts where it is, unless this file
        # is in its home folder. Its workers get the real home back, for the user's credentials.
        home = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kingmaker-ray-"))
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        workers_env = {"env_vars": {"HOME": str(Path.home())}}
        with _environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
            context = ray.init(
                "local",
                include_dashboard=self.job_server,
                dashboard_port=0,
                log_to_driver=False,
                configure_logging=False,
                runtime_env=workers_env,
            )
        self.job_url = f"http://{context.dashboard_url}" if self.job_server else None
        logging.getLogger("ray").info("The workers' logs are in %s/logs", context.address_info["session_dir"])


_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the whole working directory
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
}


def _private() -> dict[str, str]:
    return {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}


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

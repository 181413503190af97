"""A Kingmaker command as a Ray job."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.package import copy_package
from kingmaker.pipelines.base.paths import redacted, require_an_answer
from kingmaker.pipelines.base.progress import notice
from kingmaker.training.cluster.config import RayConfig
from kingmaker.training.cluster.session import Cluster

# The `ray` command of this environment, wherever its scripts were put.
_RAY_COMMAND = "import importlib.metadata as m; m.entry_points(group='console_scripts')['ray'].load()()"
_SILENCE_S = 60


def submit(command: Sequence[str], recipe: str | None, address: str | None, config: RayConfig, uri: str) -> None:
    """Run `kingmaker COMMAND` through the job server at `address`, or on a private head that lasts for this job.

    Only the package and the recipe are uploaded. `uri` is MLflow's.
    """
    with tempfile.TemporaryDirectory() as upload, Cluster(RayConfig(logs=config.logs), job_server=True) as head:
        copy_package(upload)
        if recipe:
            shutil.copyfile(recipe, Path(upload, "recipe.yaml"))
            command = [*command, "--config", "recipe.yaml"]
        # A job's variables show in Ray's logs, so a URI with a password must be in the cluster's own environment.
        shown = uri == redacted(uri) and (address is None or "MLFLOW_TRACKING_URI" in os.environ)
        variables = {"MLFLOW_TRACKING_URI": uri} if shown else {}
        python = "python"
        if address is None:
            notice("Starting a Ray head on loopback")
            head.address = None
            head.start()
            address, python = str(head.job_url), sys.executable
            variables["HOME"] = str(Path.home())
            # Ray would give the job the address of whichever head it finds running on this machine.
            command = [*command, f"--set=ray.address={head.head_address}"]
        runtime = ["--working-dir", upload, "--runtime-env-json", json.dumps({"env_vars": variables})]
        _run_job(address, runtime, [python, "-m", "kingmaker", *command], own_head=head.job_url is not None)


def _run_job(address: str, runtime: list[str], entrypoint: list[str], own_head: bool) -> None:
    require_an_answer("Ray job server", address)
    job = f"kingmaker-{uuid.uuid4().hex[:12]}"

    def ray_job(*arguments: str, output: int | None = subprocess.PIPE) -> str:
        environment = os.environ | {"RAY_API_SERVER_ADDRESS": address}  # Ray prefers its variables to --address
        command, answered = [sys.executable, "-c", _RAY_COMMAND, "job", *arguments], time.monotonic()
        with subprocess.Popen(command, env=environment, stdout=output, stderr=output, text=True) as process:
            try:
                while time.monotonic() - answered < _SILENCE_S:  # Ray would wait for ever on a link that is cut
                    with contextlib.suppress(subprocess.TimeoutExpired, KingmakerError):
                        require_an_answer("Ray job server", address)
                        answered = time.monotonic()
                        return process.communicate(timeout=10)[0]
                    time.sleep(1)
            finally:
                process.kill()
        raise KingmakerError(f"{redacted(address)} has stopped answering; the job {job} may still be running there")

    try:
        ray_job("submit", "--submission-id", job, *runtime, "--", *entrypoint, output=None)
    except KeyboardInterrupt:
        notice(f"Stopping the job {job}")
        if not own_head:  # whose job server the same Ctrl-C has ended, and whose own end stops the job
            ray_job("stop", job)
        raise
    # `ray job submit` also exits with 0 when the job was stopped, or when the stream of its log broke off.
    if f"'{job}' succeeded" not in ray_job("status", job):
        raise KingmakerError(f"the Ray job {job} at {redacted(address)} did not succeed")

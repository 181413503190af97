"""Inside a submitted Ray job, whose working directory Ray deletes and whose machine may not last."""

import os
from pathlib import Path

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import absolute

_ADVICE = "set MLFLOW_TRACKING_URI, in the job's env_vars or on the cluster, to a server or an absolute sqlite:/// path"


def in_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def refuse_job_folder(location: str) -> None:
    """`location` is an MLflow store, or where it keeps artifacts."""
    if _vanishes(location):
        raise KingmakerError(
            f"this job would register its model inside its working directory, which Ray deletes; {_ADVICE}"
        )
    if in_job() and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise KingmakerError(f"this job would register its model wherever it happens to run; {_ADVICE}")


def lasting(location: str) -> str:
    """`location`, unless it would go with the job: then its like under `~/.kingmaker`."""
    path = absolute(location)
    return str(Path.home() / ".kingmaker" / os.path.relpath(path)) if _vanishes(path) else path


def _vanishes(location: str) -> bool:
    folder = os.getcwd()
    return "/runtime_resources/working_dir_files/" in folder and folder in location

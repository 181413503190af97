"""The way to MLflow: where it is, and its failures as errors that show no password."""

import contextlib
import logging
import os
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import redacted
from kingmaker.training.registry.mlflow_internals import follow_move

EMBEDDED = "data/mlflow.db"
ANSWER_WITHIN_S = 10
_SQLITE = "sqlite:///"

# MLflow reads these when it is imported, which is why Kingmaker imports it only through `import_mlflow`.
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOG_UV_FILES": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


class TrackingError(KingmakerError):
    """MLflow did not answer, or refused."""


def tracking_uri() -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or _SQLITE + EMBEDDED
    return _SQLITE + os.path.abspath(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else uri


def embedded_store() -> Path | None:
    """The SQLite file, unless MLflow is a server."""
    uri = tracking_uri()
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def import_mlflow() -> Any:
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return mlflow


@contextlib.contextmanager
def mlflow_errors() -> Iterator[None]:
    """MLflow lets through the errors of whatever lies beneath it: HTTP, SQL drivers and object stores."""
    try:
        yield
    except KingmakerError:
        raise
    except Exception as error:
        cause = redacted(str(error)).partition("\n")[0]
        raise TrackingError(f"MLflow at {redacted(tracking_uri())} failed: {cause}") from None


def connect() -> Any:
    """An `MlflowClient` that has answered once."""
    mlflow, store = import_mlflow(), embedded_store()

    def answered() -> Any:
        client = mlflow.MlflowClient(tracking_uri())
        client.search_registered_models(max_results=1)
        return client

    with mlflow_errors():
        if store:
            from filelock import FileLock

            store.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{store}.lock"):  # two first runs must not both create the tables
                client = answered()
                follow_move(store)
            return client
        with ThreadPool(1) as pool:  # MLflow itself would retry a silent database for minutes
            answer = pool.apply_async(answered)
            answer.wait(ANSWER_WITHIN_S)
            if not answer.ready():
                raise TimeoutError(f"no answer in {ANSWER_WITHIN_S} s")
            return answer.get()

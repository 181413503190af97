"""One training's MLflow run."""

import contextlib
import math
import re
import time
from typing import Any

from kingmaker.training.cluster.job import refuse_job_folder
from kingmaker.training.registry.mlflow_internals import ARTIFACTS
from kingmaker.training.registry.tracking import TrackingError, embedded_store, import_mlflow, mlflow_errors


class RunLog:
    """Metrics that MLflow does not take wait in `pending`, so that an outage never stops a training."""

    def __init__(self, client: Any, run_id: str) -> None:
        self.client, self.run_id = client, run_id
        self.pending: list[tuple[str, float, int]] = []
        self._reachable = True

    @classmethod
    def open(cls, client: Any, experiment: str, name: str, earlier: str | None, tags: dict[str, str]) -> "RunLog":
        """The `earlier` run again if MLflow still has it, else a new one."""
        with mlflow_errors():
            found = client.get_experiment_by_name(experiment)
            store = embedded_store()
            # MLflow's own default, ./mlruns, would tie the store to the folder that it was first used from.
            artifacts = store and (store.parent / ARTIFACTS).as_uri()
            experiment_id = found.experiment_id if found else client.create_experiment(experiment, artifacts)
            if earlier and client.search_runs([experiment_id], f"attributes.run_id = '{earlier}'"):
                client.update_run(earlier, status="RUNNING")
                return cls(client, earlier)
            refuse_job_folder(client.get_experiment(experiment_id).artifact_location)
            return cls(client, client.create_run(experiment_id, tags=tags, run_name=name).info.run_id)

    def describe(self, parameters: dict[str, str]) -> None:
        entities = import_mlflow().entities
        with mlflow_errors():
            self.client.log_batch(self.run_id, params=[entities.Param(_key(k), v) for k, v in parameters.items()])

    def measure(self, metrics: dict[str, Any], step: int) -> None:
        self.pending += [
            (_key(name), float(value), step)
            for name, value in metrics.items()
            if isinstance(value, int | float) and math.isfinite(value)
        ]
        if self._reachable:
            try:
                self.flush()
            except TrackingError:
                self._reachable = False

    def flush(self) -> None:
        metric, now = import_mlflow().entities.Metric, int(time.time() * 1000)
        with mlflow_errors():
            self.client.log_batch(self.run_id, [metric(name, value, now, step) for name, value, step in self.pending])
        self.pending = []

    def end(self, status: str) -> None:
        with contextlib.suppress(TrackingError), mlflow_errors():
            self.client.set_terminated(self.run_id, status)


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]|\.(?=\.|/|$)", "_", name)[:250]

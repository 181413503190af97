"""From a kept model to a registered version. Every step can be repeated, and still gives exactly one version."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.loading import INSIDE, model_name
from kingmaker.training.registry.promotion import assign_alias
from kingmaker.training.registry.run_log import RunLog
from kingmaker.training.registry.storage import read_model
from kingmaker.training.registry.tracking import connect, mlflow_errors
from kingmaker.training.registry.workspace import Workspace


class Published(NamedTuple):
    name: str
    version: str
    alias: str
    reason: str
    run_id: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"

    def __str__(self) -> str:
        return f"Registered {self.uri} as {self.alias}: {self.reason}."


def publish(workspace: Workspace, request: Request, registry: RegistryConfig) -> tuple[Model, Published]:
    """Register the workspace's model, settle its alias, and remove the workspace."""
    record = workspace.read()
    if record is None or not record.finished:
        raise KingmakerError(f"{workspace.location} holds no finished model; run its `kingmaker train` command again")
    client, score = connect(), lambda model, match_ids: task_of(request.kind).score(model, request, match_ids)
    with tempfile.TemporaryDirectory() as result:
        workspace.fetch(Path(result))
        model = read_model(Path(result, "model", INSIDE))
        name = model_name(model.kind, model.spec.game, model.spec.mode, model.spec.hero)
        log = RunLog.open(client, registry.experiment, name, record.run_id, {})
        record.run_id = log.run_id
        workspace.write(record)
        log.pending = record.metrics
        log.flush()
        with mlflow_errors():
            version = _version(client, name, log.run_id, Path(result))
    with mlflow_errors():
        verdict = assign_alias(client, name, version, model, score if registry.promote else None)
    log.end("FINISHED")
    workspace.remove()
    return model, Published(name, version, *verdict, log.run_id)


def _version(client: Any, name: str, run_id: str, result: Path) -> str:
    for version in client.search_model_versions(f"name = '{name}' and run_id = '{run_id}'"):
        return str(version.version)
    client.log_artifacts(run_id, str(result))
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    card = result / "evaluation" / "model-card.md"
    description = card.read_text(encoding="utf-8")[:5000] if card.exists() else None  # MLflow's limit
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    return str(client.create_model_version(name, source, run_id, description=description).version)

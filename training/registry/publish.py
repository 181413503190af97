"""From a kept model to a registered version. Every step can be repeated, and still gives exactly one version."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.task import Request
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.gate import compare
from kingmaker.training.registry.loading import CHALLENGER, CHAMPION, model_name
from kingmaker.training.registry.promotion import VERDICT, aliases, promote
from kingmaker.training.registry.provenance import Contender
from kingmaker.training.registry.run_log import RunLog
from kingmaker.training.registry.tracking import connect, mlflow_errors
from kingmaker.training.registry.workspace import Workspace


class Published(NamedTuple):
    name: str
    version: str
    alias: str
    reason: str
    run_id: str
    comparison: dict[str, Any] | None = None  # with the champion of the time, as `compare --json` prints it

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
    client = connect()
    with tempfile.TemporaryDirectory() as result:
        workspace.fetch(Path(result))
        new = Contender.at(f"{result}/model")
        model = new.model
        name = model_name(model.kind, model.spec.game, model.spec.mode, model.spec.hero)
        log = RunLog.open(client, registry.experiment, name, record.run_id, {})
        record.run_id = log.run_id
        workspace.write(record)
        log.pending = record.metrics
        log.flush()
        with mlflow_errors():
            version = _version(client, name, log.run_id, Path(result))
    with mlflow_errors():
        holder = aliases(client, name).get(CHAMPION)
    published = Published(name, version, CHALLENGER, "promotion is off", log.run_id)
    if registry.promote:
        published = _judged(published, new._replace(name=f"version {version}"), holder, request, registry)
    with mlflow_errors():
        assign_alias(client, published)
    log.end("FINISHED")
    workspace.remove()
    return model, published


def _judged(
    entry: Published, new: Contender, holder: str | None, request: Request, config: RegistryConfig
) -> Published:
    if holder in (None, entry.version):
        return entry._replace(alias=CHAMPION, reason="there was no champion")
    try:
        champion = Contender.load(f"models:/{entry.name}/{holder}", request)._replace(name=f"version {holder}")
        pairing = compare(champion, new, request.unselected(), config)
    except KingmakerError as error:
        return entry._replace(reason=f"it could not be compared with version {holder}: {error}")
    alias = CHAMPION if pairing.passes else CHALLENGER
    return entry._replace(alias=alias, reason=pairing.reason, comparison=pairing.figures())


def assign_alias(client: Any, published: Published) -> None:
    client.set_model_version_tag(published.name, published.version, VERDICT, published.reason)
    if published.alias == CHAMPION:
        promote(client, published.name, published.version)
    else:
        client.set_registered_model_alias(published.name, CHALLENGER, published.version)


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

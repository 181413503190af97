"""Finding and loading registered models."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import redacted
from kingmaker.training.registry.mlflow_internals import stored_source
from kingmaker.training.registry.tracking import connect, embedded_store, import_mlflow, mlflow_errors, tracking_uri

if TYPE_CHECKING:
    from kingmaker.training.engine.model import Model

Uri = str | os.PathLike[str] | None  # MLflow's, a folder, or the name of a built-in model

CHAMPION, CHALLENGER = "champion", "challenger"
INSIDE = "data/kingmaker"  # where an MLflow model folder holds the weights and their description

_REGISTERED = re.compile(r"(?:models:/)?(?P<name>[^/@:]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+))")


def model_name(kind: str, game: str, mode: str = "5v5", hero: int | None = None) -> str:
    parts = ("kingmaker", game, None if mode == "5v5" else mode, kind, hero)
    return "-".join(str(part) for part in parts if part is not None)


def has_champion(kind: str, game: str, mode: str, hero: int | None = None) -> bool:
    return bool(_source(name=model_name(kind, game, mode, hero), alias=CHAMPION, version=None))


def load_model(
    kind: str, uri: Uri = None, game: str | None = None, mode: str = "5v5", hero: int | None = None
) -> "Model":
    """The model at `uri`, or else the champion, or else for a joint model the starter.

    With `game`, another game's is refused. Only weights and JSON are read: no code that came with the model is run.
    """
    from kingmaker.training.engine.model import model_type
    from kingmaker.training.registry.storage import read_model

    if uri is None:
        if game is None:
            raise KingmakerError(f"say which {kind} model to use: give its URI or its game")
        untrained = kind == "joint" and not has_champion(kind, game, mode)
        uri = "starter" if untrained else f"models:/{model_name(kind, game, mode, hero)}@{CHAMPION}"
    uri = os.fspath(uri)
    if built_in := model_type(kind).built_in(uri, game or "hok", mode):
        return built_in
    with fetched(uri) as folder:
        return checked(read_model(folder), redacted(uri), kind, game, mode)


def checked(model: "Model", name: str, kind: str, game: str | None, mode: str) -> "Model":
    if model.kind != kind:
        raise KingmakerError(f"{name} is a {model.kind} model, but a {kind} model is needed")
    if game is not None and (model.spec.game, model.spec.mode) != (game, mode):
        raise KingmakerError(f"{name} is a {kind} model of {model.spec.game} {model.spec.mode}, not of {game} {mode}")
    return model


@contextlib.contextmanager
def fetched(uri: str) -> Iterator[Path]:
    """The local folder of a model's weights and description."""
    from kingmaker.training.registry.storage import DESCRIPTION

    if not Path(uri).exists() and (parts := _REGISTERED.fullmatch(uri)):
        if not (source := _source(**parts.groupdict())):
            raise KingmakerError(
                f"MLflow at {redacted(tracking_uri())} has no {uri.removeprefix('models:/')}; "
                "`kingmaker models` lists what it has, and `kingmaker train` makes one"
            )
        uri = source
    scheme, _, path, *_ = urlsplit(uri)
    if scheme in ("", "file"):
        folder = Path(unquote(path) if scheme else uri).expanduser()
        yield folder if (folder / DESCRIPTION).exists() else folder / INSIDE
        return
    with tempfile.TemporaryDirectory() as scratch:
        with mlflow_errors():
            fetch = import_mlflow().artifacts.download_artifacts
            folder = Path(fetch(f"{uri}/{INSIDE}", dst_path=scratch, tracking_uri=tracking_uri()))
        yield folder


def _source(name: str, alias: str | None, version: str | None) -> str | None:
    """Where a version's files lie, if there is such a version."""
    with mlflow_errors():
        if store := embedded_store():
            return stored_source(store, name, alias, version) if store.exists() else None
        client = connect()
        try:
            look_up = client.get_model_version_by_alias if alias else client.get_model_version
            return client.get_model_version_download_uri(name, look_up(name, alias or version).version)
        except import_mlflow().MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
    return None

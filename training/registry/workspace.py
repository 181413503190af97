"""The folder of one training, from its start until its model is registered.

Its name is a hash of all that decides the result, so the same command finds it again after a crash.
"""

import hashlib
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import msgspec
from pyarrow import fs

from kingmaker.pipelines.base import package
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import absolute, redacted, resolve
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.cluster.job import lasting
from kingmaker.training.engine.task import Request
from kingmaker.training.registry.loading import model_name
from kingmaker.training.registry.tracking import tracking_uri

ASKED = ("kind", "selection", "hero", "samples", "holdout_days")  # the fields that a record copies from its request
_RECORD, _RESULT = "run.json", "result"


class RunRecord(msgspec.Struct, kw_only=True):
    """What `register` needs to finish a training without its command line."""

    run_id: str
    kind: str
    data: str
    selection: Selection
    hero: int | None
    samples: str
    holdout_days: int | None = None
    finished: bool = False  # the result is whole
    metrics: list[tuple[str, float, int]] = []  # name, value and step, of those that MLflow has not had


class Workspace:
    def __init__(self, location: str) -> None:
        self.location = absolute(location)
        self._filesystem, self._path = resolve(location)

    @classmethod
    def of(cls, request: Request) -> "Workspace":
        decisive = {name: value for name, value in parameters(request).items() if "checkpoint" not in name}
        digest = hashlib.sha256(msgspec.json.encode([decisive, tracking_uri()], order="sorted")).hexdigest()
        name = model_name(request.kind, request.game, request.mode, request.hero)
        return cls(f"{lasting(request.train.checkpoints)}/{name}-{digest[:12]}")

    def read(self) -> RunRecord | None:
        try:
            with self._filesystem.open_input_stream(f"{self._path}/{_RECORD}") as stream:
                return msgspec.json.decode(stream.read(), type=RunRecord)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise KingmakerError(f"{self.location}/{_RECORD} is not a training's record: {error}") from error

    def write(self, record: RunRecord) -> None:
        self._filesystem.create_dir(self._path)
        with self._filesystem.open_output_stream(f"{self._path}/{_RECORD}.new") as stream:
            stream.write(msgspec.json.encode(record))
        self._filesystem.move(f"{self._path}/{_RECORD}.new", f"{self._path}/{_RECORD}")

    def keep(self, result: Path) -> None:
        _copy(fs.LocalFileSystem(), str(result), self._filesystem, f"{self._path}/{_RESULT}")

    def fetch(self, result: Path) -> None:
        _copy(self._filesystem, f"{self._path}/{_RESULT}", fs.LocalFileSystem(), str(result))

    def remove(self) -> None:
        self._filesystem.delete_dir(self._path)


def _copy(source: fs.FileSystem, origin: str, destination: fs.FileSystem, target: str) -> None:
    destination.create_dir(target)
    for entry in source.get_file_info(fs.FileSelector(origin, recursive=True)):
        if entry.type == fs.FileType.Directory:  # `copy_files` makes only the folders that a source lists in order
            destination.create_dir(target + entry.path.removeprefix(origin))
    fs.copy_files(origin, target, source_filesystem=source, destination_filesystem=destination)


def parameters(request: Request) -> dict[str, str]:
    """The request, its data and the code, flat and free of credentials."""
    tree = {
        "data": absolute(request.data),
        "data_fingerprint": _file_digest(request.data) if request.is_file else request.lake.fingerprint,
        "game": request.game,
        "mode": request.mode,
        "selection": request.selection,
        "hero": request.hero,
        "samples": request.samples,
        "registry.holdout_days": request.holdout_days,
        "start": request.start and _weights_digest(request.start),
        request.kind: request.settings,
        "train": request.train,
        "code_digest": _code_digest(),
    }
    return {name: redacted(str(value)) for name, value in flatten(msgspec.to_builtins(tree)).items()}


def flatten(tree: dict[Any, Any], separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            flat |= {f"{name}{separator}{inner}": each for inner, each in flatten(value, separator).items()}
        elif value is not None:
            flat[str(name)] = value
    return flat


def code_version() -> dict[str, str]:
    """The release and, in a checkout, the commit, as MLflow tags."""
    try:
        tags = {"kingmaker.version": version("kingmaker")}
    except PackageNotFoundError:  # a job's uploaded code
        tags = {}
    root = package.FOLDER.resolve().parent
    if (root / ".git").exists():
        commit = subprocess.run(["git", "-C", root, "rev-parse", "HEAD"], capture_output=True, text=True)
        tags["mlflow.source.git.commit"] = commit.stdout.strip()
    return tags


def _code_digest() -> str:
    sources = sorted(path for name in ("pipelines", "training") for path in (package.FOLDER / name).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _file_digest(location: str) -> str:
    filesystem, path = resolve(location)
    with filesystem.open_input_file(path) as stream:
        return hashlib.sha256(stream.read()).hexdigest()[:16]


def _weights_digest(model: Any) -> str:
    return hashlib.sha256(b"".join(value.numpy().tobytes() for value in model.state_dict().values())).hexdigest()[:16]

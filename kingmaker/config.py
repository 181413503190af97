"""Every setting, from the defaults, then a YAML recipe, then `--set`."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml

from kingmaker.arena.config import ArenaConfig
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.settings import Settings
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.training.cluster.config import RayConfig
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.rating.config import RatingConfig
from kingmaker.training.registry.config import RegistryConfig


class Config(Settings, frozen=True):
    table: TableConfig = TableConfig()
    lake: LakeConfig = LakeConfig()
    sampling: SamplingConfig = SamplingConfig()
    spark: SparkConfig = SparkConfig()
    train: TrainConfig = TrainConfig()
    ray: RayConfig = RayConfig()
    registry: RegistryConfig = RegistryConfig()
    joint: JointConfig = JointConfig()
    policy: PolicyConfig = PolicyConfig()
    rating: RatingConfig = RatingConfig()
    arena: ArenaConfig = ArenaConfig()
    heroes: str | None = None  # the path of an official hero list, for names


def load_config(recipe: str | Path | None = None, overrides: Sequence[str] = ()) -> Config:
    tree = {} if recipe is None else _read_recipe(Path(recipe))
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise KingmakerError(f"--set takes key=value, not {override!r}")
        _assign(tree, key.strip().split("."), value)
    _refuse_unknown(tree, _ROOT, "")
    try:
        return msgspec.convert(tree, Config, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        raise KingmakerError(f"bad setting: {str(error).replace('`$.', '`')}") from error


_ROOT = msgspec.inspect.type_info(Config)


def _read_recipe(path: Path) -> dict[str, Any]:
    try:
        tree = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise KingmakerError(f"cannot read the recipe {path}: {error}") from error
    if not isinstance(tree, dict):
        raise KingmakerError(f"the recipe {path} must map sections to settings")
    return tree


def _children(kind: Any) -> dict[str, Any]:
    return {field.name: field.type for field in getattr(kind, "fields", ())}


def _without_none(kind: Any) -> Any:
    return kind.types[0] if isinstance(kind, msgspec.inspect.UnionType) else kind


def _assign(tree: dict[Any, Any], path: list[str], text: str) -> None:
    kind: Any = _ROOT
    while True:
        name, *path = path
        if isinstance(kind, msgspec.inspect.DictType):
            kind = _without_none(kind.value_type)
            if isinstance(kind, msgspec.inspect.StrType):  # keys such as spark.executor.memory hold dots themselves
                name, path = ".".join([name, *path]), []
        else:
            kind = _without_none(_children(kind).get(name))
        key = int(name) if name.isdigit() else name  # as YAML reads a hero's id
        if not path:
            break
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    try:
        # Text stays as typed: YAML would turn the patch 7.20 into the number 7.2.
        is_text = isinstance(kind, msgspec.inspect.StrType) and text != "null"
        tree[key] = text if is_text else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise KingmakerError(f"cannot read the value {text!r}: {error}") from error


def setting_names(kind: Any = _ROOT, prefix: str = "") -> list[str]:
    return [
        key
        for name, child in _children(_without_none(kind)).items()
        for key in setting_names(child, f"{prefix}{name}.") or [prefix + name]
    ]


def _refuse_unknown(tree: Any, kind: Any, prefix: str) -> None:
    kind = _without_none(kind)
    if not isinstance(tree, dict):
        return
    for name, value in tree.items():
        if isinstance(kind, msgspec.inspect.DictType):
            _refuse_unknown(value, kind.value_type, f"{prefix}{name}.")
        elif name in _children(kind):
            _refuse_unknown(value, _children(kind)[name], f"{prefix}{name}.")
        elif isinstance(kind, msgspec.inspect.StructType):
            key = f"{prefix}{name}"
            while isinstance(value, dict) and value:
                name, value = next(iter(value.items()))
                key += f".{name}"
            known = setting_names(kind, prefix) + setting_names()
            same_name = [each for each in known if each.endswith(f".{name}")]
            nearest = difflib.get_close_matches(key, same_name or known, n=1, cutoff=0)[0]
            raise KingmakerError(f"there is no setting {key}; did you mean {nearest}?")

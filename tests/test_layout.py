"""The rules of docs/architecture.md."""

import ast
import importlib.util
import re
from collections import Counter
from pathlib import Path

import pytest

from kingmaker.training import KINDS

ROOT = Path(__file__).parents[1]
SOURCES = [path for name in ("kingmaker", "pipelines", "training") for path in sorted((ROOT / name).rglob("*.py"))]
ORDER = [
    *(f"pipelines.{name}" for name in ("base", "match", "games", "ingest", "tables", "lake", "jobs")),
    *(f"training.{name}" for name in ("engine", "cluster", "registry", *KINDS)),
]


def module_of(path):
    return "kingmaker." + ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("kingmaker.")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), module_of(path).rpartition(".")[0]
            )
            yield from (f"{module}.{each.name}" for each in node.names)


def level(name):
    """The front door is last."""
    folder = ".".join(name.split(".")[1:3])
    return ORDER.index(folder) if folder in ORDER else 0 if folder in ("training.KINDS",) else len(ORDER)


def test_a_folder_imports_only_what_is_listed_before_it():
    upward = [
        (module_of(path), name)
        for path in SOURCES
        for name in imports(path)
        if name.startswith(("pipelines", "training"))
        or (name.startswith("kingmaker") and level(name) > level(module_of(path)))
    ]
    assert upward == []


def test_the_models_do_not_import_each_other():
    for kind in KINDS:
        others = tuple(f"kingmaker.training.{other}" for other in KINDS if other != kind)
        assert [
            name
            for path in (ROOT / "training" / kind).rglob("*.py")
            for name in imports(path)
            if name.startswith(others)
        ] == []


@pytest.mark.parametrize("top", ["pipelines", "training"])
def test_no_module_lies_loose(top):
    assert [path.name for path in (ROOT / top).glob("*.py")] == ["__init__.py"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_has_the_same_files(kind):
    jobs = {"data", "features", "model", "fit", "metrics", "baselines", "card", "serving", "task"}
    assert jobs <= {path.stem for path in (ROOT / "training" / kind).glob("*.py")}


def test_one_name_for_one_thing():
    current = [path for path in SOURCES if "frozen" not in path.parts]
    names = Counter(
        name for path in current for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.MULTILINE)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_private_interfaces_stay_in_their_own_modules():
    private = re.compile(r"\b(ray|mlflow|pyspark|torch|SparkContext)(\.\w+)*\._[a-z]|unittest|sqlite3")
    assert [
        module_of(path) for path in SOURCES if private.search(path.read_text()) and "_internals" not in path.name
    ] == []

"""Each kind of model loads and answers in an environment that has only what its requirements.txt names."""

import json
import subprocess
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kingmaker.cli import main
from kingmaker.training.registry.loading import fetched
from tests import dumps, ratings
from tests.joint_lakes import lake_of

GAMES = {"joint": "lol", "rating": "hok", "policy": "arena"}
QUICK = ["ray.enabled=false", "train.steps=1", "train.batch_size=64", "train.validations=1", "rating.preset=context"]
ANSWER = """
import json, sys, mlflow, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
import kingmaker.training.rating.serving, kingmaker.training.policy.serving  # every kind has the same requirements
requests = [model.input_example, *(pandas.DataFrame(each) for each in json.load(sys.stdin))]
print(all(len(model.predict(each)) for each in requests), "kingmaker.zip" in sys.modules["kingmaker"].__file__)
"""


def needed(lines):
    """The installed distributions that pip would install for these requirements."""
    found, pending = {}, [(Requirement(line), [""]) for line in lines]
    while pending:
        requirement, extras = pending.pop()
        key = requirement.name, frozenset(requirement.extras)
        applies = not requirement.marker or any(requirement.marker.evaluate({"extra": each}) for each in extras)
        if applies and key not in found:
            found[key] = distribution(requirement.name)
            pending += [(Requirement(line), ("", *requirement.extras)) for line in found[key].requires or ()]
    return found.values()


def environment_of(requirements, folder):
    """A new virtual environment, with links in place of copies."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    tops = {file.parts[0]: each for each in needed(requirements.read_text().splitlines()) for file in each.files}
    for top in tops.keys() - {"..", "__pycache__"}:
        (packages / top).symlink_to(tops[top].locate_file(top))
    return folder / "bin" / "python"


@pytest.mark.parametrize(
    "kind", ["joint", *(pytest.param(kind, marks=pytest.mark.cluster) for kind in ("rating", "policy"))]
)
def test_a_model_needs_only_its_own_requirements(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for number in range(3):
        dumps.save(f"raw/riot-{number}.jsonl", list(dumps.riot(number)))
        dumps.save(f"raw/rated-{number}.json", ratings.battle(number))
        dumps.save_tick_dump("raw", *dumps.tick_dump(number, tick_ms=5000, game="arena", heroes=list(range(1, 11))))
    settings = [f"--set={each}" for each in QUICK]
    assert main(["train", kind, "--data", lake_of("raw", "lake"), "--game", GAMES[kind], *settings]) == 0
    with fetched(f"models:/kingmaker-{GAMES[kind]}-{kind}@champion") as weights:
        model = weights.parents[1]
    line = dict(zip(ratings.HEADER.split(","), range(5, 12), strict=True))
    more = {"joint": [[{"document": half} for half in dumps.riot(9)]], "rating": [[line | {"hero": "廉颇"}]]}
    printed = subprocess.check_output(
        [environment_of(model / "requirements.txt", Path("bare").absolute()), "-I", "-c", ANSWER, model],
        input=json.dumps(more.get(kind, [])),
        text=True,
    )
    assert printed.split() == ["True", "True"]

"""The README and docs: every command runs, every link leads somewhere and every setting is described."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from kingmaker import cli, config
from kingmaker.pipelines.jobs import spark
from tests import dumps
from tests.runners import InProcess

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Spark and Ray have tests of their own. Without them, and with short trainings, the whole manual runs in minutes.
QUICK = ["--set", "ray.enabled=false", "--set", "train.steps=4", "--set", "sampling.per_second=0.05"]
QUICK += ["--set", "rating.preset=context"]  # as on a lake of real size
OUR_IDS = {"3031281069": "NA1_79", "dota2/6738080191": "dota2/40"}
FEWER = {"--matches": "2", "--folds": "3"}

# Commands that need a server, or do not end: the tests that run their like, and what those must be seen to run.
ELSEWHERE = {
    r"zipfile|^ray job submit": ("cluster/test_ray.py", r'printed\("from the (checkout|wheel)"\)'),
    r"^spark-submit": ("cluster/test_spark.py", r"spark-submit"),
    r"spark://": ("cluster/test_spark.py", r'"etl"'),
    r"stack|^export RAY": ("cluster/servers.py", r"infra\.stack"),
    r"(make|kingmaker) submit": ("training/cluster/test_ray.py", r'"submit"'),
    r"s3://": ("cluster/test_s3.py", r'"etl"'),
    r"(make|kingmaker) demo": ("kingmaker/test_demo.py", r'"demo"'),
    r"kingmaker watch (?!.*--once)": ("kingmaker/test_watch.py", r'"--until-end"'),
    r"mlflow models serve|curl |^export MLFLOW": ("kingmaker/test_serving.py", r"serve"),
    r"pip install": ("test_package.py", r'"pip", "install"'),
}
NEVER_RUN = r"^(docker|kubectl|client|alias) |umask"  # they need a container engine; docs/clusters.md says so
PYTHON_ELSEWHERE = r"kingmaker\.explain|base64"  # in test_api.py and test_serving.py


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    for block in blocks(page, "sh|console"):
        lines = block.replace("\\\n", " ").splitlines()
        transcript = [line[2:] for line in lines if line.startswith("$ ")]
        yield from (line for line in transcript or lines if line.strip() and not line.startswith("#"))


def kingmaker(*arguments):
    arguments = [
        FEWER.get(flag, OUR_IDS.get(word, word)) for flag, word in zip(("", *arguments), arguments, strict=False)
    ]
    assert cli.main([arguments[0], *QUICK, *arguments[1:]]) == 0, arguments


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """A user's folder: dumps of each game, a lake and some registered models."""
    folder = tmp_path_factory.mktemp("workshop")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr(spark, "spark_runner", lambda _: contextlib.nullcontext(InProcess()))
        shutil.copytree(ROOT / "conf", "conf")
        for number in range(80):
            match, timeline = dumps.riot(number, minutes=6)
            if number < 60:
                match["info"]["gameCreation"] = 1_510_000_000_000  # the manual's figures choose matches by year
            dumps.save(f"dumps/riot/{number}.jsonl", [match, timeline])
        for name, document in zip(("match.json", "timeline.json"), dumps.riot(999), strict=True):
            dumps.save(name, document)
        for number in range(1, 41):
            dumps.save(f"dumps/dota/{number}.json", dumps.opendota(number))
            polls = dumps.kpl_polls(number, 600_000 + 20_000 * number)
            for poll in polls:  # on both sides of a new year
                poll["data"]["battle_id"] = f"77_{number}_{1_702_000_000 + 86_400 * number}"
            dumps.save(f"dumps/kpl/{number}.jsonl", polls)
        for number in range(1000, 1004):
            for game, first in (("lol", 82), ("dota2", 1)):
                header, rows = dumps.tick_dump(number, game=game, heroes=list(range(first, first + 10)))
                dumps.save_tick_dump(f"dumps/{game}", header, rows)
        header = "kills,deaths,assists,damage_share,damage_taken_share,gold_share,participation,rating"
        rows = [
            f"{n % 9},{n % 5},{n % 11},{10 + n % 23},{12 + n % 17},{15 + n % 10},{30 + n},{4 + n % 9}"
            for n in range(40)
        ]
        for name in ("scores.csv", "board.csv", "rating-ranked.csv"):
            Path(name).write_text("\n".join([header, *rows]))
        Path("leads.csv").write_text(blocks(ROOT / "docs/sources.md", "text")[0])
        Path("kpl_polls").symlink_to("dumps/kpl")
        Path("ticks-lol").symlink_to("dumps/lol")
        Path("ticks-dota").symlink_to("dumps/dota2")
        for seed in ("0", "2"):
            kingmaker("simulate", "--matches", "2", "--seed", seed, "--out", "dumps/arena")
        kingmaker("etl", "dumps", "--out", "data/lake")
        kingmaker("etl", "dumps/arena", "--out", "data/arena/lake")
        for kind, game in [("joint", "lol")] * 2 + [("joint", "hok"), ("policy", "arena")]:
            kingmaker("train", kind, "--data", "data/lake", "--game", game)
        yield folder


def expanded(words):
    """What `make` would run last."""
    alone = {"PATH": os.environ["PATH"]}  # without the ARGS of the `make test` that runs this
    lines = subprocess.check_output(["make", "--dry-run", "-s", *words], cwd=ROOT, env=alone, text=True)
    return shlex.split(lines.splitlines()[-1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands(workshop, page):
    for line in commands(page):
        words = shlex.split(line, comments=True)
        if words[0] == "make" and "stack" not in line:
            words = expanded(words[1:])
        if re.search(NEVER_RUN, line):
            continue
        if covering := [test for pattern, test in ELSEWHERE.items() if re.search(pattern, line)]:
            file, evidence = covering[0]
            assert re.search(evidence, (ROOT / "tests" / file).read_text()), line
            if words[0].endswith("kingmaker"):
                cli.parser().parse_args(words[1:])
        elif words[0].endswith("kingmaker"):
            kingmaker(*words[1:])
        else:
            assert line.startswith(("source ", "cat ", "make test", "make bench", "make install", "make sizing")), line
    for code in (each for each in blocks(page, "python") if not re.search(PYTHON_ELSEWHERE, each)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workshop}/data/mlflow.db")
            exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_every_setting_is_described():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [key for key in config.setting_names() if not re.search(rf"`{re.escape(key)}[`=.]", manual)] == []


@pytest.mark.parametrize("recipe", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda path: path.name)
def test_each_recipe_changes_something(recipe):
    assert config.load_config(recipe) != config.Config()

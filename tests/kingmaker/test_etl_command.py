"""The commands that run Spark, as a user runs them."""

import json
import subprocess
import sys

from kingmaker.pipelines.jobs.etl import etl
from tests import dumps
from tests.reading import contents
from tests.runners import InProcess


def kingmaker(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "kingmaker", *map(str, arguments)], capture_output=True, text=True, cwd=cwd
    )


def test_spark_makes_the_same_lake_as_one_process(tmp_path):
    raw = dumps.save_tick_dump(dumps.save_riot(tmp_path / "比赛 1", range(10, 30)), *dumps.tick_dump())
    (raw / "cut.json").write_text('{"frames": [')
    result = kingmaker("etl", raw.name, "--out", "lake", "--set", "spark.tasks=3", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert all(text in result.stdout for text in ("21 matches", "bad_json", "ticks before", "navigation"))
    assert "Reading files" in result.stderr and "WARN" not in result.stderr
    etl([raw], tmp_path / "reference", runner=InProcess())
    assert contents(tmp_path / "lake") == contents(tmp_path / "reference")

    assert "Spark" not in kingmaker("etl", raw, "--out", tmp_path / "lake").stderr
    shown = json.loads(kingmaker("lake", "--data", tmp_path / "lake", "--json").stdout)
    assert [(each["game"], each["matches"]) for each in shown["holdings"]] == [("hok", 1), ("lol", 20)]


def test_a_mistake_is_one_line_without_a_traceback(tmp_path):
    result = kingmaker("etl", tmp_path / "nothing", "--out", tmp_path / "lake")
    assert (result.returncode, result.stderr.count("\n"), (tmp_path / "lake").exists()) == (1, 1, False)


def test_help_imports_nothing_heavy():
    code = "import sys, kingmaker.cli as c; c.parser(); print({'numpy', 'pyarrow', 'torch', 'mlflow'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

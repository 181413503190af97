"""What a user waits for: each command from its start to its exit, and a REST request. They have no baseline."""

import functools
import json
import os
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
import requests

from kingmaker.pipelines.lake.lake import Lake
from tests.bench.harness import WORK, Row
from tests.bench.rows_etl import linked, simulated

BIN = Path(sys.executable).parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "RAY_"))}
ENVIRONMENT |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

# In this order, since the later ones use the models of the earlier.
COMMANDS = (
    "--help",
    "etl riot kpl arena --out timed",
    "sample --data timed --name fights --set sampling.mix.scenes.combat=3",
    "lake --data lake",
    "train joint --data lake --game lol",
    "train joint --data lake --game lol --set ray.enabled=false",
    "train rating --data lake --game hok",
    "evaluate joint --data lake --game lol",
    "evaluate policy --data lake --game arena",
    "evaluate rating --data lake --game hok",
    "evaluate draft --data lake --game hok",
    "compare models:/kingmaker-lol-joint/1 models:/kingmaker-lol-joint/2 --data lake",
    "monitor joint --data lake --game lol",
    "models",
    "promote kingmaker-lol-joint 3",
    "predict {matches} --out chances.parquet",
    "predict --data lake --game lol --last {count} --out chances.parquet",
    "plays {matches} --out plays.parquet",
    "report --data lake --game lol --last {count} --out report.html",
    "watch match.json timeline.json --once",
    "scout {team} --data lake --game hok --out scout.html",
    "draft --game hok --data lake --red-team {team} --ban 112",
    "rate kpl --out ratings.parquet",
    "export --game arena --out policy.pt2",
    "simulate --matches {count} --out simulated",
    "play --matches {count} --against novice",
)


def _kingmaker(line, folder):
    subprocess.run(["kingmaker", *shlex.split(line)], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)


@functools.cache
def workshop(size):
    """A user's folder, with a hundredth or all of two real sets, a lake and registered models."""
    folder, share = WORK / f"commands-{size}", 100 if size == "small" else 1
    sources = {"riot": linked("riot-2017", share), "kpl": linked("kpl", share), "arena": simulated("ticks", 6)}
    timeline = max(linked("riot-2017", 100).glob("timeline/*.json"), key=os.path.getsize)
    sources |= {"match.json": timeline.parents[1] / timeline.name, "timeline.json": timeline}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, source in sources.items():
        (folder / name).symlink_to(source)
    _kingmaker("etl riot kpl arena --out lake", folder)
    for kind, game in (("joint", "lol"), ("joint", "hok"), ("rating", "hok"), ("policy", "arena")):
        _kingmaker(f"train {kind} --data lake --game {game} --set ray.enabled=false --set train.steps=50", folder)
    team = Lake(folder / "lake").dataset("matches", game="hok").to_table().to_pandas().blue_team.mode()[0]
    matches, count = ("match.json timeline.json", 1) if size == "small" else ("riot", 100)
    return folder, {"team": shlex.quote(team), "matches": matches, "count": count}


def command(line, given, clock):
    folder, words = given
    with clock:
        _kingmaker(line.format(**words), folder)


def rest(given, clock):
    """The median of 50 requests, each with one whole match."""
    folder, started = given[0], time.perf_counter()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"mlflow models serve -m models:/kingmaker-lol-joint@champion --env-manager local --port {port}"
    environment = ENVIRONMENT | {"MLFLOW_TRACKING_URI": "sqlite:///data/mlflow.db"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    rows = [{"document": (folder / name).read_text()} for name in ("match.json", "timeline.json")]
    body, seconds = json.dumps({"dataframe_records": rows}), []
    server = psutil.Popen(serve.split(), cwd=folder, env=environment, **quiet)
    try:
        while subprocess.run(["curl", "-sf", f"http://127.0.0.1:{port}/ping"], **quiet).returncode:
            assert server.poll() is None
            time.sleep(0.2)
        clock.notes["start"] = f"{time.perf_counter() - started:.0f} s"
        for _ in range(50):
            headers = {"Content-Type": "application/json"}
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", body, headers=headers)
            answer.raise_for_status()
            seconds.append(answer.elapsed.total_seconds())
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
    clock.seconds = statistics.median(seconds)


ROWS = [
    *(
        Row(f"kingmaker {line}", "report", workshop, {"Kingmaker": functools.partial(command, line)})
        for line in COMMANDS
    ),
    Row("A REST request", "report", workshop, {"Kingmaker": rest}),
]

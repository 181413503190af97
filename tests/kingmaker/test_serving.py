"""`mlflow models serve` for all three models, with the commands and requests of docs/api.md."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests

import kingmaker
from kingmaker.cli import main
from kingmaker.pipelines.match.ticks import ACTIONS
from tests import dumps

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8").partition("## Serving")[2]
COMMANDS = [line for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
QUICK = ["--set=ray.enabled=false", "--set=train.steps=2", "--set=train.batch_size=64", "--set=train.validations=1"]


@pytest.fixture(scope="module")
def served(mixed_lake, tmp_path_factory):
    """Trains a model and starts its server on a free port. Gives its address, and the answer to the page's request."""
    folder = tmp_path_factory.mktemp("serving")
    (folder / "data").mkdir()
    (folder / "data" / "lake").symlink_to(mixed_lake)

    @contextlib.contextmanager
    def serving(kind, game):
        assert main(["train", kind, "--data", "data/lake", "--game", game, *QUICK]) == 0
        (serve,) = (line for line in COMMANDS if f"kingmaker-{game}-{kind}" in line)
        documented = serve.split()[-1]
        (request,) = (line for line in COMMANDS if f":{documented}/" in line)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        server = subprocess.Popen(shlex.split(serve.replace(documented, port)), start_new_session=True)
        try:
            while subprocess.run(
                ["curl", "-sf", f"http://127.0.0.1:{port}/ping"], stdout=subprocess.DEVNULL
            ).returncode:
                assert server.poll() is None
                time.sleep(0.5)
            answer = subprocess.check_output(["bash", "-c", request.replace(documented, port)])
            yield f"http://127.0.0.1:{port}/invocations", json.loads(answer)["predictions"]
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("no_proxy", "127.0.0.1")
        for setting in COMMANDS[0].split()[1:]:
            patch.setenv(*setting.split("="))
        yield serving


def ask(address, *rows):
    return requests.post(address, json={"dataframe_records": rows})


def assert_refused(address, *cases):
    for rows, cause in cases:
        answer = ask(address, *rows)
        assert answer.status_code == 400, answer.text
        assert cause in answer.json()["message"]
    assert requests.post(address, "{", headers={"Content-Type": "application/json"}).status_code == 400
    assert requests.post(address, {"as": "a form"}).status_code == 415
    assert ask(address).status_code == 400


def test_the_joint_model_takes_a_finished_or_running_match(served):
    match, timeline = dumps.riot(77)
    dumps.save("match.json", match)
    dumps.save("timeline.json", timeline)
    with served("joint", "lol") as (address, answer):
        expected = kingmaker.predict(["match.json", "timeline.json"]).to_pylist()
        assert answer == [pytest.approx(row, abs=1e-6) for row in expected]
        repeated = ask(address, *({"document": each} for each in (match, timeline, timeline)))
        assert repeated.json()["predictions"] == answer
        del timeline["info"]["frames"][6:], match["info"]["gameEndTimestamp"]
        match["info"] |= {"gameDuration": 0, "teams": []}
        running = ask(address, {"document": match}, {"document": timeline}).json()["predictions"]
        assert running == [pytest.approx(row, abs=1e-6) for row in expected[:11]]
        assert_refused(
            address,
            ([{"document": timeline}], "missing_match"),
            ([{"document": {"status": {"status_code": 429}}}], "error_body"),
            ([{"document": "{"}], "bad_json"),
            ([{"document": 5}], "document 1"),
            ([{"document": dumps.opendota()}], "not for dota2"),
            ([match], "`document` column"),
            ([{"t_s": "soon"}], "t_s"),
        )


def test_the_rating_takes_a_scoreboard_row(served):
    with served("rating", "hok") as (address, (answer,)):
        row = json.loads(shlex.split(next(line for line in COMMANDS if "kills" in line))[-1])["dataframe_records"][0]
        Path("row.csv").write_text(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
        assert answer["predicted_rating"] == pytest.approx(kingmaker.rate("row.csv")["predicted_rating"][0].as_py())
        assert_refused(
            address,
            ([row | {"deaths": -2}], "deaths"),
            ([row | {"kills": "many"}], "kills"),
            ([{"kills": 1}], "participation"),
        )


def test_the_policy_takes_samples(served):
    subprocess.run([sys.executable, "-c", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]], check=True)
    row = json.loads(Path("samples.json").read_text())["dataframe_records"][0]
    with served("policy", "arena") as (address, answer):
        assert len(answer) == 2
        for each in answer:
            chances = each["action_probabilities"]
            assert sum(chances) == pytest.approx(1, abs=1e-4)
            assert each["action"] == ACTIONS[chances.index(max(chances))]
        assert_refused(
            address,
            ([row | {"own": "AAAA"}], "own"),
            ([row | {"line_up": [1, 2]}], "line_up"),
            ([{"line_up": row["line_up"]}], "units"),
        )

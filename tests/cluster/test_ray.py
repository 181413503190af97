"""A Ray head and a second node whose Python has no Kingmaker, with S3 and MLflow on PostgreSQL."""

import json
import re
import signal
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest

from infra.stack.ray_cluster import session_folder
from kingmaker.training.registry.loading import load_model
from tests.cluster.servers import ROOT, alive, in_background, kill, listening, run, wait_until
from tests.cluster.trainings import EVERY_TEN_STEPS, JOINT, Experiment, settings

SERVICES = ("s3", "mlflow", "ray")
CHECKPOINTS = "s3://kingmaker/checkpoints"

pytestmark = [pytest.mark.timeout(1800), pytest.mark.xdist_group("ray")]


@pytest.fixture(scope="module")
def data(stack, lake):
    return stack.upload(lake, "lake")


@pytest.fixture
def experiment(stack, request):
    return Experiment(stack.env["MLFLOW_TRACKING_URI"], request.node.name)


@pytest.fixture
def train(data, experiment):
    def arguments(kind="joint", game="lol", **values):
        usual = {"train_steps": 20, "train_checkpoints": CHECKPOINTS, "registry_experiment": experiment.name}
        return ["train", kind, "--data", data, "--game", game, *settings(**usual | values)]

    return arguments


def ask(stack, path, token=None):
    connection = HTTPConnection("127.0.0.1", stack.port("ray-jobs"))
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
    return connection.getresponse()


def jobs(stack):
    found = json.load(ask(stack, "/api/jobs/", stack.secret("ray")))
    return sorted((job for job in found if job["submission_id"]), key=lambda job: job["start_time"])


def uploaded(stack):
    """What lies at the top of the last job's working directory."""
    name = Path(jobs(stack)[-1]["runtime_env"]["working_dir"]).stem
    folder = session_folder(stack) / "session_latest" / "runtime_resources" / "working_dir_files" / name
    return {path.name for path in folder.iterdir()}


def workers(stack):
    return [each for each in stack.processes if alive(each) and "RayTrainWorker" in " ".join(each.cmdline())]


def printed(marker):
    """The block of commands that follows this comment in the manual, with a short training."""
    manual = (ROOT / "docs" / "clusters.md").read_text()
    return re.search(rf"<!-- {marker} -->\n```console\n(.*?)\n```", manual, re.DOTALL)[1] + " --set train.steps=20"


def test_a_submitted_job_uses_both_nodes_and_leaks_no_secret(stack, train, experiment, tmp_path):
    said = run("kingmaker", "submit", *train(), env=stack.env, cwd=tmp_path)
    assert "Starting on 2 workers" in said
    (version,), (logged,) = experiment.versions, experiment.runs
    assert load_model("joint", f"models:/{JOINT}/{version.version}").trained_on
    assert uploaded(stack) == {"kingmaker"}
    assert listening(stack.processes) == {"127.0.0.1"}
    assert [ask(stack, "/api/jobs/", token).status for token in (None, "wrong")] == [401, 403]

    artifacts = stack.download("s3://kingmaker/artifacts", tmp_path / "artifacts")
    assert list(artifacts.rglob("MLmodel"))
    folders = (tmp_path, stack.folder / "logs", *session_folder(stack).glob("**/session_2*/logs"))
    written = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
    written += [said.encode(), str(logged.to_dictionary()).encode(), json.dumps(jobs(stack)).encode()]
    for name in ("s3-secret", "postgres", "ray"):
        assert not any(stack.secret(name).encode() in each for each in written), name


@pytest.mark.cluster
def test_the_manuals_ray_job_submit_from_the_checkout(stack, data):
    said = run("bash", "-ec", printed("from the checkout"), env=stack.env, cwd=ROOT)
    assert f"Registered models:/{JOINT}/" in said
    assert uploaded(stack) == {"conf", "kingmaker"}


@pytest.mark.cluster
def test_the_manuals_ray_job_submit_from_the_wheel(stack, data, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    said = run("bash", "-ec", printed("from the wheel"), env=stack.env, cwd=tmp_path)
    assert f"Registered models:/{JOINT}/" in said
    assert {name for name in uploaded(stack) if "dist-info" not in name} == {"kingmaker"}


@pytest.mark.cluster
def test_a_job_that_cannot_run_exits_non_zero_and_opens_no_run(stack, train, experiment, tmp_path):
    said = run("kingmaker", "submit", *train(), "--workers", 999, env=stack.env, cwd=tmp_path, code=1)
    assert re.search(r"999 workers .* do not fit: the Ray cluster has \d+ CPUs and \d+ GPUs on 2 nodes", said)
    vanishing = json.dumps({"env_vars": {"MLFLOW_TRACKING_URI": "sqlite:///data/mlflow.db"}})
    submit = ["ray", "job", "submit", "--working-dir", ".", "--runtime-env-json", vanishing]
    said = run(*submit, "--", "python", "-m", "kingmaker", *train(), env=stack.env, cwd=ROOT, code=1)
    assert "which Ray deletes" in said and not experiment.runs


@pytest.mark.cluster
def test_ctrl_c_stops_a_submitted_job(stack, train, experiment, tmp_path):
    endless = train(train_steps=10**8)
    with in_background("kingmaker", "submit", *endless, env=stack.env, cwd=tmp_path, log=tmp_path / "log") as client:
        wait_until(lambda: workers(stack), client)
        client.send_signal(signal.SIGINT)
        assert client.wait() == 130
    wait_until(lambda: not workers(stack))
    assert jobs(stack)[-1]["status"] == "STOPPED" and not experiment.versions


@pytest.mark.cluster
def test_one_policy_for_each_hero_tuned_from_a_registered_version(stack, train, experiment, tmp_path):
    policy = train("policy", "hok", train_steps=4, train_batch_size=16, train_validations=1)
    run("kingmaker", *policy, "--set=ray.enabled=false", env=stack.env, cwd=tmp_path)
    tuning = ["--hero", 105, 106, "--from", "models:/kingmaker-hok-policy/1"]
    run("kingmaker", *policy, *tuning, env=stack.env, cwd=tmp_path)
    assert [each.name for each in experiment.versions] == [f"kingmaker-hok-policy{n}" for n in ("", "-105", "-106")]
    general, first, second = (each.data.params.get("start") for each in experiment.runs)
    assert general is None and first == second is not None
    assert load_model("policy", game="hok", hero=106).spec.hero == 106


@pytest.mark.cluster
def test_a_model_outlasts_mlflow_and_one_command_registers_it(stack, train, experiment, node_python, tmp_path):
    log, command = tmp_path / "log", train(train_steps=300, ray_enabled=False)
    with in_background("kingmaker", *command, env=stack.env, cwd=tmp_path, log=log) as driver:
        wait_until(lambda: "Training the joint model" in log.read_text(), driver)
        driver.suspend()
        stack.command(node_python, "down", "mlflow")
        driver.resume()
        code = driver.wait()
    stack.command(node_python, "up", "mlflow")
    assert code == 1 and not experiment.versions
    register = log.read_text().partition("To register it: ")[2]
    assert register.startswith(f"kingmaker register {CHECKPOINTS}/")
    run("bash", "-c", register, env=stack.env, cwd=tmp_path)
    assert len(experiment.versions) == 1 and [each.info.status for each in experiment.runs] == ["FINISHED"]
    assert experiment.steps


@pytest.mark.cluster
def test_a_worker_then_a_node_then_the_driver_killed(stack, train, experiment, node_python, tmp_path):
    command, log = ["kingmaker", *train(**EVERY_TEN_STEPS)], tmp_path / "log"
    env = stack.env | {"RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "15"}  # test_network.py waits the whole minute

    def progress_after(text):
        wait_until(lambda: re.search(text, log.read_text()), driver)
        reached = len(experiment.steps)
        wait_until(lambda: len(experiment.steps) >= reached + 3, driver)

    try:
        with in_background(*command, env=env, cwd=tmp_path, log=log) as driver:
            progress_after("Starting on 2 workers")
            workers(stack)[0].kill()
            progress_after(r"Resuming from step \d+ on 2 workers")
            kill(stack.process("ray-node"))
            progress_after(r"Resuming from step \d+ on 1 worker")
            driver.kill()
        wait_until(lambda: not workers(stack))
    finally:
        stack.command(node_python, "up", "ray")
    assert not experiment.versions
    assert re.search(r"Resuming from step \d+ on 2 workers", run(*command, env=stack.env, cwd=tmp_path))

    (disturbed,), steps = experiment.runs, experiment.steps
    assert len(experiment.versions) == 1 and disturbed.info.status == "FINISHED"
    assert steps[-1] == 300 and len(steps) - len(set(steps)) <= 3
    run(*command, "--set=ray.enabled=false", env=stack.env, cwd=tmp_path)
    ours, undisturbed = (each.data.metrics["evaluation/log_loss"] for each in experiment.runs)
    print(f"{len(steps) - len(set(steps))} intervals repeated; log loss {ours} against {undisturbed}")
    assert ours == pytest.approx(undisturbed, abs=1e-3)

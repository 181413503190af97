"""The files that need Docker or Kubernetes, as far as they can be checked without."""

import re
import shlex
from importlib.metadata import version

import yaml

from kingmaker.cli import parser
from kingmaker.config import load_config
from tests.cluster.servers import ROOT

COMPOSE = yaml.safe_load((ROOT / "infra" / "compose.yaml").read_text())["services"]
JOB = yaml.safe_load((ROOT / "infra" / "rayjob.yaml").read_text())["spec"]


def test_the_ray_job_is_a_valid_command_that_asks_for_the_gpus_it_has():
    args = parser().parse_args(shlex.split(JOB["entrypoint"])[1:])
    config = load_config(ROOT / args.config.removeprefix("/home/kingmaker/"), args.set)
    (nodes,) = JOB["rayClusterSpec"]["workerGroupSpecs"]
    gpus = int(nodes["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"])
    assert args.workers == nodes["replicas"] * gpus
    assert config.train.checkpoints.startswith("s3://") and config.train.checkpoints in JOB["entrypoint"]
    assert nodes["template"]["spec"]["containers"][0]["image"].endswith(f":{version('kingmaker')}")
    assert JOB["rayClusterSpec"]["rayVersion"] == version("ray")


def test_the_image_has_compilers_and_states_the_needs_of_the_pinned_pytorch():
    text, pins = ((ROOT / "infra" / name).read_text() for name in ("Dockerfile", "constraints.txt"))
    assert {"gcc", "g++"} <= set(re.search("apt-get install .*", text)[0].split())
    assert "PyTorch {} brings CUDA".format(re.search(r"^torch==(\d+\.\d+)", pins, re.MULTILINE)[1]) in text


def test_compose_publishes_only_on_loopback_and_has_no_default_secret():
    assert {port.split(":")[0] for service in COMPOSE.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    variables = [pair for service in COMPOSE.values() for pair in service["environment"].items()]
    secrets = [value for name, value in variables if re.search("SECRET|PASSWORD|TOKEN", name)]
    assert secrets and all(re.fullmatch(r"\$\{\w+(:\?.*)?\}", value) for value in secrets)


def test_the_cluster_recipe_names_composes_servers():
    host = load_config(ROOT / "conf" / "cluster.yaml").spark.master.removeprefix("spark://").partition(":")[0]
    assert f"--host {host}" in COMPOSE[host]["command"]

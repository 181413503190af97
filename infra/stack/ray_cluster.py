"""A Ray head with its job server, and a second node. Each has half the cores, and the head has any GPUs."""

import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Mapping
from http.client import HTTPConnection
from pathlib import Path

from infra.stack.state import Stack
from kingmaker.training.cluster.node import private_network, quiet_home

SERVERS = ("ray-head", "ray-node")
_STORE_BYTES = 10**9


def variables(stack: Stack) -> dict[str, str]:
    return private_network(stack.secret("ray")) | {
        "RAY_ADDRESS": f"{stack.host('ray-head')}:{stack.port('ray')}",
        "RAY_API_SERVER_ADDRESS": f"http://{stack.host('ray-head')}:{stack.port('ray-jobs')}",
    }


def start(stack: Stack, environment: Mapping[str, str]) -> None:
    environment = {**environment, **quiet_home(stack.folder / "ray")}
    cpus = max(1, (os.cpu_count() or 1) // 2)
    head = [
        *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"),
        *(f"--{option}={stack.host('ray-head')}" for option in ("node-ip-address", "dashboard-host")),
        f"--num-cpus={cpus}",
        f"--object-store-memory={_STORE_BYTES}",
        f"--port={stack.port('ray')}",
        f"--dashboard-port={stack.port('ray-jobs')}",
        f"--ray-client-server-port={stack.port('ray-client')}",
        *(f"--{port}=0" for port in ("dashboard-agent-listen-port", "min-worker-port", "max-worker-port")),
        f"--temp-dir={session_folder(stack)}",
    ]
    stack.start("ray-head", head, environment)
    stack.wait("ray-head", lambda: _alive_nodes(stack))
    arguments = [stack.host("ray-node"), cpus, _STORE_BYTES, session_folder(stack) / "2"]
    stack.start("ray-node", [sys.executable, Path(__file__).with_name("second_node.py"), *arguments], environment)
    stack.wait("ray-node", lambda: _alive_nodes(stack) > 1)


def session_folder(stack: Stack) -> Path:
    """Ray's logs and sockets. A socket's path has at most 107 bytes, so it cannot lie in the stack's folder."""
    return Path(tempfile.gettempdir(), f"kingmaker-ray-{hashlib.sha256(bytes(stack.folder)).hexdigest()[:8]}")


def _alive_nodes(stack: Stack) -> int:
    connection = HTTPConnection(stack.host("ray-head"), stack.port("ray-jobs"), timeout=60)
    connection.request("GET", "/api/v0/nodes", headers={"Authorization": f"Bearer {stack.secret('ray')}"})
    response = connection.getresponse()
    nodes = json.load(response)["data"]["result"]["result"] if response.status == 200 else []
    return sum(node["state"] == "ALIVE" for node in nodes)

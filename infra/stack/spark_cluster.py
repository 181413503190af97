"""A standalone Spark master and two workers of one core each, which share a secret with their clients."""

import json
from collections.abc import Mapping
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

from infra.stack.state import Stack
from kingmaker.pipelines.jobs.java import find_java

SERVERS = ("spark-master", "spark-worker-1", "spark-worker-2")


def variables(stack: Stack) -> dict[str, str]:
    return {
        "SPARK_MASTER_URL": f"spark://{stack.host('spark-master')}:{stack.port('spark')}",
        "SPARK_CONF_DIR": str(stack.folder / "spark"),
        "SPARK_LOCAL_IP": stack.host("client"),
        "JAVA_HOME": find_java(),
    }


def start(stack: Stack, environment: Mapping[str, str]) -> None:
    folder = stack.folder / "spark"
    folder.mkdir(0o700, exist_ok=True)
    settings = {
        "spark.authenticate": "true",
        "spark.authenticate.secret": stack.secret("spark"),
        "spark.master.rest.enabled": "false",
        "spark.ui.killEnabled": "false",
        "spark.worker.cleanup.enabled": "true",
        "spark.executor.extraJavaOptions": _SMALL_JVM,
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    home = Path(str(find_spec("pyspark").origin)).parent  # type: ignore[union-attr]
    environment = {**environment, "SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": _SMALL_JVM}

    def launch(server: str, role: str, *arguments: object) -> None:
        where = ["--host", stack.host(server), "--webui-port", stack.port(f"{server}-page")]
        command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{role}", *where, *arguments]
        stack.start(server, command, {**environment, "SPARK_LOCAL_IP": stack.host(server)})

    launch(SERVERS[0], "master.Master", "--port", stack.port("spark"))
    stack.wait(SERVERS[0], lambda: status(stack))
    for worker in SERVERS[1:]:
        size = ["--cores", 1, "--memory", "2g", "--work-dir", folder / worker]
        launch(worker, "worker.Worker", *size, environment["SPARK_MASTER_URL"])
    stack.wait(SERVERS[-1], lambda: status(stack).get("aliveworkers") == len(SERVERS[1:]))


def status(stack: Stack) -> dict:
    connection = HTTPConnection(stack.host("spark-master"), stack.port("spark-master-page"), timeout=60)
    connection.request("GET", "/json/")
    response = connection.getresponse()
    return json.load(response) if response.status == 200 else {}


_SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

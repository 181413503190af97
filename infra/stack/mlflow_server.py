"""An MLflow tracking server on PostgreSQL. It keeps artifacts on the stack's S3 if that is up, else in its folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from infra.stack.programs import program
from infra.stack.s3 import BUCKET
from infra.stack.state import Stack
from kingmaker.pipelines.base.errors import KingmakerError

SERVERS = ("postgres", "mlflow")


def variables(stack: Stack) -> dict[str, str]:
    uri = f"http://{stack.host('mlflow')}:{stack.port('mlflow')}"
    return {"MLFLOW_TRACKING_URI": uri, "MLFLOW_DISABLE_TELEMETRY": "true"}


def start(stack: Stack, environment: Mapping[str, str]) -> None:
    _start_postgres(stack)
    host, port = stack.host("mlflow"), stack.port("mlflow")
    on_s3 = "AWS_ENDPOINT_URL" in environment
    artifacts = stack.kept("artifacts.txt", lambda: f"s3://{BUCKET}/artifacts" if on_s3 else stack.folder / "artifacts")
    if artifacts.startswith("s3://") and not on_s3:
        raise KingmakerError("this MLflow keeps its artifacts on the stack's S3; start s3 with it")
    command = [
        *(sys.executable, "-m", "mlflow", "server", f"--host={host}", f"--port={port}", "--workers=1"),
        f"--backend-store-uri=postgresql://mlflow@127.0.0.1:{stack.port('postgres')}/postgres",
        f"--artifacts-destination={artifacts}",
    ]
    own = {"PGPASSWORD": stack.secret("postgres"), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    stack.start("mlflow", command, {**environment, **own})

    def healthy() -> bool:
        connection = HTTPConnection(host, port, timeout=60)
        connection.request("GET", "/api/2.0/mlflow/registered-models/search")
        return connection.getresponse().status == 200

    stack.wait("mlflow", healthy)


def _start_postgres(stack: Stack) -> None:
    programs, data = Path(program("postgres")).parent, stack.folder / "postgres"
    data.mkdir(0o700, exist_ok=True)
    user: dict[str, Any] = {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        user = {"user": "nobody", "extra_groups": []}
        shutil.chown(data, "nobody")
        stack.folder.chmod(0o711)
    if not (data / "PG_VERSION").exists():
        _create_database(programs, data, stack.secret("postgres"), user)
    address = ["-h", "127.0.0.1", "-p", str(stack.port("postgres"))]
    stack.start("postgres", [programs / "postgres", "-D", data, *address, "-k", ""], {}, **user)
    ask = [str(programs / "pg_isready"), "--quiet", "--username=mlflow", *address]
    stack.wait("postgres", lambda: subprocess.run(ask).returncode == 0)


def _create_database(programs: Path, data: Path, password: str, user: dict[str, Any]) -> None:
    options = ["--username=mlflow", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
    with tempfile.NamedTemporaryFile("w", buffering=1) as file:
        print(password, file=file)
        if user:
            shutil.chown(file.name, user["user"])
        command = [str(programs / "initdb"), *options, f"--pwfile={file.name}", str(data)]
        made = subprocess.run(command, capture_output=True, text=True, cwd="/", **user)
    if made.returncode:
        raise KingmakerError(f"PostgreSQL could not make {data}: {made.stderr.strip()}")

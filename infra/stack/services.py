"""Bringing services up and down, and the variables through which clients find them."""

import shlex
from collections.abc import Collection

from infra.stack import mlflow_server, ray_cluster, s3, spark_cluster
from infra.stack.state import Stack
from kingmaker.pipelines.base.progress import notice

# In the order of starting. Each module has SERVERS, variables(stack) and start(stack, environment).
SERVICES = {"s3": s3, "mlflow": mlflow_server, "spark": spark_cluster, "ray": ray_cluster}


def up(stack: Stack, names: Collection[str]) -> dict[str, str]:
    """Start whatever of these is not running. Returns the clients' variables, which are also written to `env`."""
    before = _running(stack)
    variables = _write_env(stack, {*names, *before})
    try:
        for name, service in SERVICES.items():
            if name in names:
                notice(f"Starting {name}")
                service.start(stack, variables)
    except BaseException:
        down(stack, set(names) - before)
        raise
    return variables


def down(stack: Stack, names: Collection[str]) -> None:
    """Their data stays."""
    for name, service in reversed(SERVICES.items()):
        for server in reversed(service.SERVERS if name in names else ()):
            stack.stop(server)
    _write_env(stack, _running(stack))


def _running(stack: Stack) -> set[str]:
    return {name for name, service in SERVICES.items() if any(map(stack.process, service.SERVERS))}


def _write_env(stack: Stack, names: set[str]) -> dict[str, str]:
    variables = {key: value for name in sorted(names) for key, value in SERVICES[name].variables(stack).items()}
    (stack.folder / "env").touch(0o600)
    (stack.folder / "env").write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in variables.items()))
    return variables

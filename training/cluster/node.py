"""The environment of every Ray node that Kingmaker starts: on loopback, behind a token, and calling nobody."""

import site
from pathlib import Path


def private_network(token: str) -> dict[str, str]:
    """For the nodes and their drivers. Ray listens on the outside address unless it is told that it is alone."""
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "none",  # else `ray start` reports that statistics are off
        "RAY_worker_niceness": "0",  # at Ray's own 15, any other work on the machine all but stops a training
    }


def quiet_home(folder: Path) -> dict[str, str]:
    """Even with usage statistics off, Ray asks the clouds' metadata hosts where it is, unless it finds this file."""
    folder.mkdir(exist_ok=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), "PYTHONUSERBASE": site.getuserbase()}

"""A stack's folder: its ports and secrets, which last across restarts, and the processes that it has started."""

import contextlib
import os
import random
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from kingmaker.pipelines.base.errors import KingmakerError

_PORTS = range(20_000, 32_000)  # above Ray's workers', below those that the kernel hands out
_START_S, _STOP_S = 300, 20


class Stack:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        for name in ("logs", "pids", "ports", "secrets"):
            (self.folder / name).mkdir(0o700, parents=True, exist_ok=True)

    def host(self, server: str) -> str:
        return "127.0.0.1"

    def port(self, name: str) -> int:
        return int(self.kept(f"ports/{name}", self._free_port))

    def secret(self, name: str) -> str:
        return self.kept(f"secrets/{name}", lambda: secrets.token_hex(20))

    def log(self, server: str) -> Path:
        return self.folder / "logs" / f"{server}.log"

    def start(self, server: str, command: Sequence[object], environment: Mapping[str, str], **options: Any) -> None:
        """Unless it is running. It outlives this process, in a session of its own."""
        if self.process(server):
            return
        self.stop(server)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        with self.log(server).open("ab") as log:
            started = subprocess.Popen(
                list(map(str, command)),
                env={**os.environ, "PATH": path, **environment},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        (self.folder / "pids" / server).write_text(f"{started.pid} {psutil.Process(started.pid).create_time()}")

    def wait(self, server: str, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_S
        while self.process(server) and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if ready():
                    return
            time.sleep(0.3)
        last = "\n".join(self.log(server).read_text(errors="replace").splitlines()[-5:])
        raise KingmakerError(f"{server} did not start; {self.log(server)} ends:\n{last}")

    def process(self, server: str) -> psutil.Process | None:
        """The start time tells it from a later process that was given the same id."""
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, started = (self.folder / "pids" / server).read_text().split()
            process = psutil.Process(int(pid))
            if abs(process.create_time() - float(started)) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def stop(self, server: str) -> None:
        """Ask the server to end, then kill what is left of it and of its descendants."""
        if process := self.process(server):
            family = [process, *process.children(recursive=True)]
            process.terminate()
            deadline = time.monotonic() + _STOP_S
            while self.process(server) and time.monotonic() < deadline:
                time.sleep(0.1)
            for each in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        (self.folder / "pids" / server).unlink(missing_ok=True)

    def kept(self, name: str, make: Callable[[], object]) -> str:
        path = self.folder / name
        if not path.exists():
            path.write_text(str(make()))
        return path.read_text()

    def _free_port(self) -> int:
        taken = {int(path.read_text()) for path in (self.folder / "ports").iterdir()}
        for port in random.SystemRandom().sample([port for port in _PORTS if port not in taken], 100):
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
                return port
        raise KingmakerError(f"no port is free from {_PORTS.start} to {_PORTS.stop}")

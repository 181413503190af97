"""Running commands as a user does, against the servers of `infra.stack`."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

import psutil
import pytest
from pyarrow import fs

from infra.stack.programs import find_program
from infra.stack.ray_cluster import session_folder
from infra.stack.state import Stack

ROOT = Path(__file__).parents[2]
_THEIRS = ("AWS_", "MLFLOW_", "RAY_", "SPARK_", "PYSPARK_", "PYTHONPATH")


def plain_environment():
    """Without anything that would lead a command to the user's own servers."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_THEIRS)}
    folders = [str(Path(sys.executable).parent), os.environ["PATH"], f"{sys.prefix}/servers/bin"]
    return kept | {"PATH": os.pathsep.join(folders)}


def bare_python(folder):
    """Another machine's Python: it has the libraries, but not Kingmaker."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))  # whose own .pth files are not read
    return folder / "bin" / "python"


def run(*command, env=None, cwd=None, code=0):
    """Standard output and error together."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(list(map(str, command)), env=env or plain_environment(), cwd=cwd, **options)
    assert result.returncode == code, result.stdout
    return result.stdout


@contextlib.contextmanager
def in_background(*command, log, env=None, cwd=None):
    """In a session of its own, as under a terminal."""
    options = {"env": env or plain_environment(), "cwd": cwd, "stderr": subprocess.STDOUT, "start_new_session": True}
    with open(log, "w") as output, psutil.Popen(list(map(str, command)), stdout=output, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill(process)


def kill(process):
    """With its descendants and without warning, as when a machine is lost."""
    for each in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()


def wait_until(condition, process=None, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, "the command has ended"
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def listening(processes):
    """The addresses that these processes take connections on."""
    addresses = set()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            listeners = [each for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
            addresses |= {each.laddr.ip.removeprefix("::ffff:") for each in listeners}
    return addresses


def upload(store, folder, key):
    fs.copy_files(str(folder), f"kingmaker/{key}", fs.LocalFileSystem(), store)
    return f"s3://kingmaker/{key}"


def download(store, location, folder):
    root = location.removeprefix("s3://")
    for info in store.get_file_info(fs.FileSelector(root, recursive=True)):
        if info.is_file:
            target = Path(folder, info.path.removeprefix(f"{root}/"))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(store.open_input_file(info.path).read())
    return Path(folder)


class Servers(Stack):
    @property
    def env(self):
        exports = shlex.split((self.folder / "env").read_text())[1::2]
        return plain_environment() | dict(export.split("=", 1) for export in exports)

    @property
    def secrets(self):
        return [path.read_text() for path in (self.folder / "secrets").iterdir()]

    @property
    def processes(self):
        servers = filter(None, (self.process(path.name) for path in (self.folder / "pids").iterdir()))
        return [each for server in servers for each in (server, *server.children(recursive=True))]

    @property
    def s3(self):
        env = self.env
        return fs.S3FileSystem(
            access_key=env["AWS_ACCESS_KEY_ID"],
            secret_key=env["AWS_SECRET_ACCESS_KEY"],
            region=env["AWS_DEFAULT_REGION"],
            endpoint_override=env["AWS_ENDPOINT_URL"],
        )

    def upload(self, folder, key):
        return upload(self.s3, folder, key)

    def download(self, location, folder):
        return download(self.s3, location, folder)

    def command(self, python, action, *services):
        run(python, "-m", "infra.stack", action, *services, "--folder", self.folder, cwd=ROOT)


def require(*services):
    for service, program in (("s3", "weed"), ("mlflow", "postgres")):
        if service in services and not find_program(program):
            pytest.skip(f"{program} is not installed; see docs/clusters.md")


@contextlib.contextmanager
def servers(python, *services):
    require(*services)
    stack = Servers(Path(tempfile.mkdtemp(prefix="kingmaker-stack-")))  # PostgreSQL's user cannot enter pytest's folder
    try:
        stack.command(python, "up", *services)
        yield stack
    finally:
        started = stack.processes
        if store := stack.process("seaweedfs"):  # it would take 20 s over data that is deleted below
            kill(store)
        stack.command(python, "down")
        wait_until(lambda: not any(map(alive, started)), seconds=30)
        for port in stack.folder.glob("ports/*.grpc"):
            for left in Path("/tmp").glob(f"seaweedfs-*-{port.read_text()}.sock"):
                left.unlink()
        shutil.rmtree(stack.folder)
        shutil.rmtree(session_folder(stack), ignore_errors=True)


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False

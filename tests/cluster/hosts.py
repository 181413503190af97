"""Several hosts on one machine, each with its own network, processes, name and disk.

They are joined by a bridge in a namespace of its own and have no other route, so nothing enters or leaves.
"""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from infra.stack.services import SERVICES
from infra.stack.state import Stack
from kingmaker.pipelines.base.package import copy_package
from tests.cluster.servers import ROOT, bare_python, in_background, plain_environment, run, wait_until

NAMES = ("client", *(server for each in SERVICES.values() for server in each.SERVERS if server != "postgres"))
ADDRESSES = {name: f"192.168.77.{number}" for number, name in enumerate(NAMES, 1)}
WORK = Path("/tmp/work")  # as a host sees it. Kingmaker lies there, where no server looks for it
PYTHON = "/tmp/python/bin/python"

_BOOT = """
    disk=$1; hostname $2; shift 2
    for installed; do mkdir -p "$disk${installed#/tmp}"; mount --bind -o ro "$installed" "$disk${installed#/tmp}"; done
    mount --bind $disk/hosts /etc/hosts
    mount --bind /dev/null /etc/resolv.conf
    mount -t tmpfs shm /dev/shm
    mount --rbind $disk /tmp
    mount -o remount,bind,ro /
    touch /tmp/booted
    while :; do sleep 3600; done  # as the first process, it reaps the orphans
"""
_CALL = "import pickle, sys; f, a = pickle.load(sys.stdin.buffer); sys.stdout.buffer.write(pickle.dumps(f(*a)))"


class Host:
    def __init__(self, network, name):
        self.name, self.disk, self.namespace = name, network.folder / name, f"{network.folder.name}-{name}"
        self._network, self._port = network, f"port{NAMES.index(name)}"
        self.work = self.disk / WORK.name

    def boot(self, cleanup):
        self.work.mkdir(parents=True)
        self.disk.chmod(0o1777)
        bare_python(self.disk / "python")
        copy_package(self.work)
        for folder in ("infra/stack", "tests/cluster"):
            shutil.copytree(ROOT / folder, self.work / folder)
        shutil.copy(ROOT / "tests" / "reading.py", self.work / "tests")
        lines = [f"{address} {name}\n" for name, address in ({"localhost": "127.0.0.1"} | ADDRESSES).items()]
        (self.disk / "hosts").write_text("".join(lines))
        self._plug_in(cleanup)
        installed = {each for each in (sys.prefix, sys.base_prefix) if each.startswith("/tmp/")}
        alone = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
        command = ["ip", "netns", "exec", self.namespace, *alone, "bash", "-ec", _BOOT, "-", self.disk, self.name]
        machine = cleanup.enter_context(in_background(*command, *installed, log=self.disk / "boot.log"))
        wait_until((self.disk / "booted").exists, machine)
        (self._first,) = machine.children()

    def _plug_in(self, cleanup):
        """With fixed neighbours, so that not even ARP tells of a cut link, as behind a router."""
        switch = self._network.switch
        _add_namespace(self.namespace, cleanup)
        _ip(switch, f"link add {self._port} type veth peer eth0 address {_mac(self.name)} netns {self.namespace}")
        _ip(switch, f"link set {self._port} master bridge0 up")
        neighbours = [f"neighbour add {ADDRESSES[name]} lladdr {_mac(name)} dev eth0" for name in NAMES]
        own = [f"address add {ADDRESSES[self.name]}/24 dev eth0", "link set eth0 up", "link set lo up"]
        _ip(self.namespace, *own, *neighbours)

    @contextlib.contextmanager
    def cut(self):
        """Its frames are dropped. Its own link still looks up, and no peer gets a reset."""
        _ip(self._network.switch, f"link set {self._port} nomaster")
        try:
            yield
        finally:
            _ip(self._network.switch, f"link set {self._port} master bridge0")

    def run(self, *command, code=0):
        return run(*self._inside(command), env=self._network.env, code=code)

    def in_background(self, *command, log):
        return in_background(*self._inside(command), env=self._network.env, log=log)

    def call(self, function, *arguments):
        """A function of a module of the tests, run there."""
        command, given = self._inside([PYTHON, "-c", _CALL]), pickle.dumps((function, arguments))
        result = subprocess.run(command, env=self._network.env, input=given, capture_output=True)
        assert not result.returncode, result.stderr.decode()
        return pickle.loads(result.stdout)

    def _inside(self, command):
        spaces = ["--net", "--mount", "--uts", "--ipc", "--pid"]
        return ["nsenter", f"--target={self._first.pid}", *spaces, "env", f"--chdir={WORK}", *command]


class Network:
    def __init__(self, folder):
        self.folder, self.switch = folder, f"{folder.name}-switch"
        self.hosts = {name: Host(self, name) for name in NAMES}
        self.env = {name: value for name, value in plain_environment().items() if not name.lower().endswith("_proxy")}
        self.env |= {"PATH": f"{Path(PYTHON).parent}:{self.env['PATH']}", "HOME": "/tmp", "TMPDIR": "/tmp"}
        self._settings = Share(folder / "settings", None)  # the ports and secrets that hosts must agree on
        self._settings.port("spark-master-page")
        self._settings.secret("spark")

    def __getitem__(self, name):
        return self.hosts[name]

    def up(self, name):
        """Start a service of `infra.stack`, a server on each host. The clients' variables are added to `env`."""
        self.env |= SERVICES[name].variables(self._settings) | {"SPARK_CONF_DIR": "/tmp/stack/spark"}
        for host in (self[server] for server in SERVICES[name].SERVERS if server in NAMES):
            shutil.copytree(self._settings.folder, host.disk / "stack", dirs_exist_ok=True)
            host.call(_start, name, host.name)
        if name == "spark":
            shutil.copytree(self["spark-master"].disk / "stack" / "spark", self["client"].disk / "stack" / "spark")


class Share(Stack):
    """The part of a stack that one host runs."""

    def __init__(self, folder, name):
        super().__init__(folder)
        self._own = (name, "postgres")

    def host(self, server):
        return ADDRESSES[server]

    def start(self, server, *arguments, **options):
        if server in self._own:
            super().start(server, *arguments, **options)

    def wait(self, server, ready):
        if server in self._own:
            super().wait(server, ready)


def _start(service, host):
    SERVICES[service].start(Share(Path("/tmp/stack"), host), os.environ.copy())


@contextlib.contextmanager
def network():
    """A host's processes end with its first one, and its links with its namespace."""
    tools = all(map(shutil.which, ("ip", "unshare", "nsenter")))
    if not tools or subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"]).returncode:
        pytest.skip("needs ip, unshare, nsenter and the right to make namespaces")
    with tempfile.TemporaryDirectory(prefix="kingmaker-", dir="/tmp") as folder, contextlib.ExitStack() as cleanup:
        made = Network(Path(folder))
        try:
            _add_namespace(made.switch, cleanup)
            _ip(made.switch, "link add bridge0 up type bridge", "link add probe type veth", "link delete probe")
        except subprocess.CalledProcessError:
            pytest.skip("the kernel makes no named network namespace, bridge or veth pair")
        for host in made.hosts.values():
            host.boot(cleanup)
        yield made


def _add_namespace(name, cleanup):
    subprocess.run(["ip", "netns", "add", name], check=True)
    cleanup.callback(run, "ip", "netns", "delete", name)


def _ip(namespace, *commands):
    subprocess.run(["ip", "-netns", namespace, "-batch", "-"], input="\n".join(commands), text=True, check=True)


def _mac(name):
    return f"02:00:00:00:00:{NAMES.index(name) + 1:02x}"

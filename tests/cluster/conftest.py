import os

import pytest

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.jobs.etl import etl
from tests import dumps
from tests.cluster.servers import bare_python, servers
from tests.runners import InProcess


@pytest.fixture(scope="session")
def node_python(tmp_path_factory):
    return bare_python(tmp_path_factory.mktemp("node"))


@pytest.fixture(scope="session")
def raw(tmp_path_factory):
    folder = dumps.save_riot(tmp_path_factory.mktemp("raw"), range(120))
    for number in range(6):
        dumps.save_tick_dump(folder / "比赛 #1", *dumps.tick_dump(number))
    return folder


@pytest.fixture(scope="session")
def lake(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    etl([raw], folder, runner=InProcess())
    return folder


@pytest.fixture(scope="module")
def stack(request, node_python):
    """The module's SERVICES, which this process is also pointed at."""
    with servers(node_python, *request.module.SERVICES) as started, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_"))]:
            patch.delenv(name)
        for name, value in started.env.items():
            if name.startswith(("AWS_", "MLFLOW_")):
                patch.setenv(name, value)
        yield started
        paths._filesystem.cache_clear()

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared" / "data"

# The tests' models are tiny, and OpenMP's threads spin when they share cores with a test's servers.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _present(path):
    if not SHARED.is_dir():
        pytest.skip(f"the real data is not at {SHARED}")
    return path


@pytest.fixture(scope="session")
def real_archive():
    return lambda name: _present(SHARED / f"{name}.tar.bz2")


@pytest.fixture(scope="session")
def real(real_archive, tmp_path_factory):
    """The folder of one real data set, unpacked once."""
    folder = tmp_path_factory.mktemp("real")

    def unpacked(name):
        if not (folder / name).exists():
            subprocess.run(["tar", "-xjf", real_archive(name), "-C", folder], check=True)
        return folder / name

    return unpacked


@pytest.fixture(scope="session")
def shared_file():
    return lambda name: _present(SHARED / "small" / name)

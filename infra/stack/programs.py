"""The servers that pip does not install."""

import glob
import os
import shutil
import sys

from kingmaker.pipelines.base.errors import KingmakerError

_PACKAGES = {"weed": "seaweedfs", "postgres": "postgresql"}


def find_program(name: str) -> str | None:
    """On PATH, else where `make` or Debian installs it."""
    folders = [os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin"), f"{sys.prefix}/servers/bin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return found and os.path.realpath(found)


def program(name: str) -> str:
    if found := find_program(name):
        return found
    raise KingmakerError(
        f"{name} is not installed. Put it on PATH, or: "
        f"conda create -y -p {sys.prefix}/servers -c conda-forge {' '.join(_PACKAGES.values())}"
    )


if __name__ == "__main__":
    print(*(package for name, package in _PACKAGES.items() if not find_program(name)))

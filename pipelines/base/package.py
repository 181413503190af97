"""Kingmaker's own code, which Spark's executors, Ray's workers and registered models are sent."""

import hashlib
import os
import shutil
import tempfile
from importlib import resources
from pathlib import Path

FOLDER = Path(__file__).parents[2]


def copy_package(into: str | os.PathLike[str]) -> None:
    shutil.copytree(FOLDER, Path(into, "kingmaker"), ignore=shutil.ignore_patterns("__pycache__"))


def zip_package(into: str | os.PathLike[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        copy_package(scratch)
        return shutil.make_archive(os.path.join(into, "kingmaker"), "zip", scratch)


def source_digest(*packages: str) -> str:
    """Of the modules in these packages. Numba renews a cached function only when its own file or its closure changes,
    so a kernel that calls those of other files holds this in its closure."""
    files = [file for name in packages for file in sorted(resources.files(name).iterdir(), key=str)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.name.endswith(".py"))).hexdigest()

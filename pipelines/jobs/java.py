"""The Java that Spark runs on."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kingmaker.pipelines.base.errors import KingmakerError

_VERSIONS = (17, 21, 25)


def find_java() -> str:
    """The home of the first Java that Spark supports: JAVA_HOME, one installed into this environment, or on PATH."""
    on_path = shutil.which("java")
    homes = [
        os.environ.get("JAVA_HOME"),
        f"{sys.prefix}/java/lib/jvm",
        on_path and Path(on_path).resolve().parent.parent,
    ]
    for home in homes:
        if home and os.access(java := f"{home}/bin/java", os.X_OK):
            banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
            if (version := re.search(r'version "(\d+)', banner)) and int(version[1]) in _VERSIONS:
                return str(home)
    raise KingmakerError(
        f"Spark needs Java 17. Install it with: conda create -y -p {sys.prefix}/java -c conda-forge openjdk=17"
    )


if __name__ == "__main__":
    try:
        find_java()
    except KingmakerError as error:
        sys.exit(str(error))

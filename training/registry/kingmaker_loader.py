"""The loader that a registered model carries and names. MLflow imports it at the top level, before all other code."""

import sys
from pathlib import Path


def _load_pyfunc(path: str) -> object:
    # The model's own copy of the package comes last, so it is used only where Kingmaker is not installed.
    sys.path.append(str(Path(path).parents[1] / "code" / "kingmaker.zip"))
    from kingmaker.training.registry.pyfunc import Served

    return Served(path)

"""A model in MLflow's pyfunc flavour. Registered models import `Served` from here, so it must not move."""

import importlib
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.package import zip_package
from kingmaker.training.engine.model import Model
from kingmaker.training.registry.loading import INSIDE
from kingmaker.training.registry.storage import read_model, save_model
from kingmaker.training.registry.tracking import import_mlflow

_LOADER = Path(__file__).with_name("kingmaker_loader.py")
_REQUIREMENTS = (
    "filelock", "lightgbm", "mlflow", "msgspec", "numba", "numpy", "openpyxl", "pandas", "pyarrow", "scipy",
    "tabulate", "torch", "tqdm", "xxhash",
)  # fmt: skip


def _serving(model: Model) -> Any:
    return importlib.import_module(f"kingmaker.training.{model.kind}.serving")


def save_pyfunc(model: Model, request: Any, folder: Path) -> None:
    mlflow, serving = import_mlflow(), _serving(model)
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(scratch, Path(INSIDE).name)
        save_model(model, weights)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=_LOADER.stem,
            data_path=str(weights),
            code_paths=[str(_LOADER), zip_package(scratch)],
            signature=serving.signature(model),
            input_example=serving.example(model, request),
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in _REQUIREMENTS],
        )


class Served:
    def __init__(self, folder: str) -> None:
        self.model = read_model(Path(folder))
        self.serving = _serving(self.model)

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            return self.serving.predict(self.model, data, params)
        except KingmakerError as error:
            raise import_mlflow().MlflowException.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> Model:
        return self.model

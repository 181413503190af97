"""A model in MLflow's pyfunc flavour. Every registered model names this module as its loader, so it must not move."""

import importlib
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipelines.errors import KingmakerError
from training.model import Model
from training.registry import INSIDE
from training.storage import read_model, save_model
from training.tracking import import_mlflow

# The model carries the code that it was made with, so it is served without installing Kingmaker.
_CODE = [str(Path(__file__).parents[1] / package) for package in ("pipelines", "training")]
_REQUIREMENTS = (
    "filelock", "lightgbm", "mlflow", "msgspec", "numba", "numpy", "openpyxl", "pandas", "pyarrow", "scipy",
    "tabulate", "torch", "tqdm",
)  # fmt: skip


def _serving(model: Model) -> Any:
    return importlib.import_module(f"training.{model.kind}.serving")


def save_pyfunc(model: Model, request: Any, folder: Path) -> None:
    mlflow, serving = import_mlflow(), _serving(model)
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(scratch, Path(INSIDE).name)
        save_model(model, weights)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=__name__,
            data_path=str(weights),
            code_paths=_CODE,
            signature=serving.signature(model),
            input_example=serving.example(model, request),
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in _REQUIREMENTS],
        )


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.serving = _serving(model)  # now, while MLflow still has the model's code on the path

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            return self.serving.predict(self.model, data, params)
        except KingmakerError as error:
            raise import_mlflow().MlflowException.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> Served:
    return Served(read_model(Path(path)))

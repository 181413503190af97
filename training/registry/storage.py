"""A model on disk: JSON and plain arrays, with no pickle."""

from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS
from kingmaker.training.engine.model import Model, model_type

FORMAT = 3
FROZEN = {"policy": 2}  # by kind, the last format that only the code in its `frozen` folder opens
DESCRIPTION = "model.json"
WEIGHTS = "weights.npz"


class _Description(msgspec.Struct):
    format: int
    kind: str
    spec: msgspec.Raw
    trained_on: frozenset[str]
    validated_on: frozenset[str]


def save_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {model.stored_names.get(name, name): value.cpu().numpy() for name, value in model.state_dict().items()}
    np.savez(folder / WEIGHTS, **weights)
    spec = msgspec.Raw(msgspec.json.encode(model.spec))
    description = _Description(model.frozen_format or FORMAT, model.kind, spec, model.trained_on, model.validated_on)
    (folder / DESCRIPTION).write_bytes(msgspec.json.encode(description, order="deterministic"))


def read_model(folder: Path) -> Model:
    """The model that `save_model` wrote, on the CPU and ready to predict."""
    try:
        description = msgspec.json.decode((folder / DESCRIPTION).read_bytes(), type=_Description)
    except (OSError, msgspec.DecodeError) as error:
        raise KingmakerError(f"{folder} does not hold a Kingmaker model: {error}") from error
    if description.format > FORMAT or description.kind not in KINDS:
        raise KingmakerError(f"the model in {folder} was saved by a later release; upgrade Kingmaker to open it")
    kind = model_type(description.kind, frozen=description.format <= FROZEN.get(description.kind, 0))
    names = {stored: name for name, stored in kind.stored_names.items()}
    try:
        model = kind(msgspec.json.decode(description.spec, type=kind.spec_type))
        with np.load(folder / WEIGHTS, allow_pickle=False) as weights:
            model.load_state_dict({names.get(name, name): torch.from_numpy(weights[name]) for name in weights.files})
    except (BadZipFile, EOFError, RuntimeError, ValueError) as error:
        raise KingmakerError(f"the model in {folder} is damaged: {WEIGHTS} is not as {DESCRIPTION} says") from error
    model.trained_on, model.validated_on = description.trained_on, description.validated_on
    return model.eval()

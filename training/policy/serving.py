"""The registered policy's requests and answers: rows of `samples` in, the likeliest action and its argument out."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import Array as ArrayOf, DataType

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.layout import CANDIDATE_KINDS, ROW_WIDTHS, TARGET_KINDS
from kingmaker.pipelines.tables.samples.packing import INPUTS, unpack
from kingmaker.training.engine.task import Request
from kingmaker.training.policy.features import INTENTS, observed
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.task import samples_of

CHUNK = 512
WITH_CHANCES = ("action", "move_direction")
ARGUMENTS = ("move_direction", "target_slot", "aim_direction", "aim_position")


def signature(model: Policy) -> ModelSignature:
    intents = list(INTENTS) if model.spec.intents else []
    inputs = [ColSpec(ArrayOf(DataType.long), "line_up"), *(ColSpec("binary", name) for name in ROW_WIDTHS)]
    outputs = [
        *(ColSpec("string", name) for name in ("action", "target_kind")),
        *(ColSpec("long", name) for name in (*ARGUMENTS, *intents)),
        *(ColSpec(ArrayOf(DataType.double), f"{name}_probabilities") for name in (*WITH_CHANCES, *intents)),
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))


def example(model: Policy, request: Request) -> pd.DataFrame:
    rows = samples_of(request, request.match_ids("train"), model.spec.hero)
    return pd.DataFrame(rows.at_most(2).table(INPUTS.names).to_pylist())


@torch.inference_mode()
def predict(model: Policy, data: pd.DataFrame, params: dict[str, Any] | None) -> pd.DataFrame:
    if data.empty:
        raise KingmakerError("the request holds no rows")
    try:
        columns = {field.name: pa.array(data[field.name], field.type) for field in INPUTS}
    except (KeyError, pa.ArrowException, OverflowError) as error:
        raise KingmakerError(f"give the columns {', '.join(INPUTS.names)} as `samples` has them: {error}") from error
    chunks = ({name: each[at : at + CHUNK] for name, each in columns.items()} for at in range(0, len(data), CHUNK))
    heads = (model(**observed(unpack(chunk))) for chunk in chunks)
    return pd.concat([_answers({name: each.numpy() for name, each in h.items()}) for h in heads], ignore_index=True)


def _answers(chances: dict[str, Array]) -> pd.DataFrame:
    """Each argument is the likeliest one given the likeliest action. `target_slot` is -1 with no unit of that kind."""
    action = chances["action"].argmax(1)
    given = {name: each[np.arange(len(action)), action] if each.ndim == 3 else each for name, each in chances.items()}
    kind = given["target_kind"].argmax(1)
    given["target_slot"] = given["target_slot"] * (kind[:, None] == CANDIDATE_KINDS)
    intents = [name for name in INTENTS if name in given]
    return pd.DataFrame(
        {"action": np.array(ACTIONS)[action], "target_kind": np.array(TARGET_KINDS)[kind]}
        | {name: np.where(given[name].any(1), given[name].argmax(1), -1) for name in (*ARGUMENTS, *intents)}
        | {f"{name}_probabilities": given[name].tolist() for name in (*WITH_CHANCES, *intents)}
    )

"""The joint model behind MLflow. A request holds rows of `frames`, or raw match documents in a `document` column."""

from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.schemas import FRAME_MEASURES, FRAMES, side_columns, slot_columns
from kingmaker.training.joint.model import Joint
from kingmaker.training.registry.tracking import import_mlflow

_TEXT = ("game", "mode", "match_id", *side_columns("team"))
_WHOLE = ("t_s", *slot_columns("hero"))


def signature(model: Joint) -> Any:
    mlflow = import_mlflow()
    column, schema = mlflow.types.ColSpec, mlflow.types.Schema
    kinds = {"document": mlflow.types.schema.AnyType()} | dict.fromkeys(_TEXT, "string")
    kinds |= dict.fromkeys(_WHOLE, "long") | dict.fromkeys(FRAME_MEASURES, "double")
    answers = model.predict(FRAMES.empty_table()).column_names
    return mlflow.models.ModelSignature(
        schema([column(kind, name, required=False) for name, kind in kinds.items()]),
        schema([column(kinds.get(name, "double"), name) for name in answers]),
    )


def example(model: Joint, request: Any) -> pd.DataFrame:
    dataset = request.lake.dataset("frames", game=model.spec.game)
    match_id = min(model.trained_on.intersection(request.match_ids("all")))
    rows = dataset.to_table([*_TEXT, *_WHOLE, *FRAME_MEASURES], pc.field("match_id") == match_id).slice(0, 3)
    return rows.to_pandas().dropna(axis="columns", how="all")


def predict(model: Joint, data: pd.DataFrame, params: dict[str, Any] | None) -> pd.DataFrame:
    if "document" in data and data["document"].notna().any():
        return model.predict(_frames_of(data["document"].dropna())).to_pandas()
    if "t_s" not in data or data["t_s"].isna().any():
        raise KingmakerError("give raw match documents in a `document` column, or frames, each with its `t_s`")
    data = data.drop(columns="document", errors="ignore")
    if "match_id" not in data or data["match_id"].isna().any():
        data = data.assign(match_id=data["match_id"].fillna("") if "match_id" in data else "")
    return model.predict(pa.Table.from_pandas(data, preserve_index=False)).to_pandas()


def _frames_of(documents: pd.Series) -> pa.Table:
    """A document is JSON, as text or already parsed."""
    encoded = [each.encode() if isinstance(each, str) else each for each in documents]
    matches, rejects = read_documents(
        [each if isinstance(each, bytes) else msgspec.json.encode(each) for each in encoded]
    )
    rejects = [reject for reject in rejects if reject.reason != "duplicate"]  # such as a repeated poll
    if rejects or not matches:
        causes = "; ".join(f"{reject.path}: {reject.reason}: {reject.detail}" for reject in rejects[:3])
        raise KingmakerError(causes or "the documents hold no match")
    return frames(matches)

"""The joint model behind MLflow. A request holds raw documents, rows of a timeline table or rows of `frames`."""

from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.ingest.timelines.files import as_parquet
from kingmaker.pipelines.ingest.timelines.headers import usual_headers
from kingmaker.pipelines.match.model import SIDE_FIELDS
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.schemas import FRAME_MEASURES, FRAMES, LEADS, side_columns, slot_columns
from kingmaker.training.joint.model import Joint
from kingmaker.training.registry.tracking import import_mlflow

_TEXT = ("game", "mode", "match_id", *side_columns("team"), *side_columns("team_id"))
_WHOLE = ("t_s", *slot_columns("hero"))
_ONLY_IN_FRAMES = {"epoch_day", "gold_age_s", *(f"{lead}_lead_mean" for lead in LEADS), *slot_columns("gold")}


def signature(model: Joint) -> Any:
    mlflow = import_mlflow()
    column, schema = mlflow.types.ColSpec, mlflow.types.Schema
    kinds = {"document": mlflow.types.schema.AnyType()} | dict.fromkeys(_TEXT, "string")
    kinds |= dict.fromkeys(_WHOLE, "long") | dict.fromkeys(FRAME_MEASURES, "double")
    answers = model.predict(FRAMES.empty_table()).column_names
    # MLflow drops a column that is not named here. A table's cells may be numbers or text.
    measures = (*SIDE_FIELDS, *GAMES[model.spec.game].objectives, *model.spec.own_scales)
    typed = kinds | dict.fromkeys((*usual_headers(measures), "other_leads"), kinds["document"])
    return mlflow.models.ModelSignature(
        schema([column(kind, name, required=False) for name, kind in typed.items()]),
        schema([column(kinds.get(name, "double"), name) for name in answers]),
    )


def example(model: Joint, request: Any) -> pd.DataFrame:
    dataset = request.lake.dataset("frames", game=model.spec.game)
    match_id = min(model.trained_on.intersection(request.match_ids("all")))
    rows = dataset.to_table([*_TEXT, *_WHOLE, *FRAME_MEASURES], pc.field("match_id") == match_id).slice(0, 3)
    return rows.to_pandas().dropna(axis="columns", how="all")


def predict(model: Joint, data: pd.DataFrame, params: dict[str, Any] | None) -> pd.DataFrame:
    data = data.dropna(axis="columns", how="all")
    if "document" in data:
        texts = [each.encode() if isinstance(each, str) else each for each in data["document"].dropna()]
        documents = [each if isinstance(each, bytes) else msgspec.json.encode(each) for each in texts]
        return model.predict(_frames_of(documents, model)).to_pandas()
    if "match_id" in data and _ONLY_IN_FRAMES.isdisjoint(data.columns):
        return model.predict(_frames_of([as_parquet(data)], model)).to_pandas()
    if "t_s" not in data or data["t_s"].isna().any():
        raise KingmakerError("give raw documents in a `document` column, a timeline table's rows, or frames with `t_s`")
    data = data.assign(match_id=data["match_id"].fillna("").astype(str) if "match_id" in data else "")
    leads = data.pop("other_leads") if "other_leads" in data else [None] * len(data)
    pairs = [dict(each) if isinstance(each, list | dict) else None for each in leads]
    try:
        table = pa.Table.from_pandas(data.infer_objects(), preserve_index=False)
        table = table.append_column("other_leads", pa.array(pairs, FRAMES.field("other_leads").type))
        return model.predict(table).to_pandas()
    except (pa.ArrowException, ValueError) as error:
        raise KingmakerError(f"the rows are not as `frames` has them: {error}") from error


def _frames_of(documents: list[bytes], model: Joint) -> pa.Table:
    matches, rejects = read_documents(documents, TableConfig(game=model.spec.game))
    rejects = [reject for reject in rejects if reject.reason != "duplicate"]  # such as a repeated poll
    if rejects or not matches:
        causes = "; ".join(f"{reject.path}: {reject.reason}: {reject.detail}" for reject in rejects[:3])
        raise KingmakerError(causes or "the documents hold no match")
    return frames(matches)

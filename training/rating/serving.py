"""The registered rating's requests and answers: scoreboard rows in, ratings and their reasons out."""

from typing import Any

import pandas as pd
import pyarrow as pa
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.scoreboards.reader import scoreboard_of
from kingmaker.pipelines.ingest.sheets.cells import Sheet
from kingmaker.pipelines.match.box_scores import INDICATORS
from kingmaker.training.engine.task import Request
from kingmaker.training.rating.features import AMOUNTS
from kingmaker.training.rating.model import Rating
from kingmaker.training.rating.rate import RATED, rate_lines

_OPTIONAL = ("match_id", "team", "hero", "role", "result", "date", "duration_s", *AMOUNTS)
_ANSWER = [field for field in RATED if field.name != "problem"]


def signature(model: Rating) -> ModelSignature:
    """Inputs are of any type, since MLflow refuses whole numbers for a double and would cut 2.5 to fit a long."""
    inputs = [ColSpec(AnyType(), name, required=name in INDICATORS) for name in (*INDICATORS, *_OPTIONAL)]
    outputs = [ColSpec("boolean" if field.type == pa.bool_() else "double", field.name) for field in _ANSWER]
    return ModelSignature(Schema(inputs), Schema(outputs))


def example(model: Rating, request: Request) -> pd.DataFrame:
    return pd.DataFrame([[5.0, 2.0, 7.0, 23.5, 18.0, 21.0, 60.0]], columns=list(INDICATORS))


def predict(model: Rating, data: pd.DataFrame, params: dict[str, Any] | None) -> pd.DataFrame:
    """Values are read as a scoreboard's are. A request with one that cannot be used is refused whole."""
    rows = [["-" if pd.isna(value) is True else str(value) for value in row] for row in data.itertuples(index=False)]
    sheet = Sheet("", [list(map(str, data.columns)), *rows], first_row=0)
    board = scoreboard_of([sheet], "the request", HeroNames(model.spec.game))
    problems = zip(board.places, board.lines["problem"].to_pylist(), strict=True)
    if faults := [f"{place}: {problem}" for place, problem in problems if problem] + board.ignored:
        raise KingmakerError("; ".join(faults[:10]))
    return rate_lines(board.lines, model).drop_columns("problem").to_pandas()

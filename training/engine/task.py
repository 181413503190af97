"""What `train`, `evaluate` and the registry need of each kind of model, which `training.<kind>.task` provides."""

import dataclasses
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

import pyarrow as pa
import pyarrow.compute as pc
import torch
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import resolve
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.tables.splits import split_of
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.plan import Plan, Schedule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked for."""

    kind: str
    data: str  # a lake or, for the rating, a scoreboard
    settings: Any  # the kind's own section
    train: TrainConfig = field(default_factory=TrainConfig)
    selection: Selection = field(default_factory=Selection)
    hero: int | None = None
    samples: str = "default"
    start: Model | None = None  # to fine-tune
    hero_list: str | None = None
    slow_baselines: bool = False
    holdout_days: int | None = None  # the newest days, whose matches are not trained on

    def changed(self, **fields: Any) -> "Request":
        """Another request, which sees the same snapshot of the lake."""
        other = dataclasses.replace(self, **fields)
        if other.data == self.data and not self.is_file:
            vars(other)["lake"] = self.lake
        return other

    def unselected(self) -> "Request":
        """For all the matches of its game and mode."""
        return self.changed(selection=Selection(game=self.game, mode=self.mode))

    @cached_property
    def is_file(self) -> bool:
        filesystem, path = resolve(self.data)
        return bool(filesystem.get_file_info(path).type == fs.FileType.File)

    @cached_property
    def lake(self) -> Lake:
        return Lake(self.data)

    @cached_property
    def matches(self) -> pa.Table:
        """The selected rows of the lake's `matches`, all of one game and mode. Their `split` is the one to go by."""
        matches = self.lake.select(self.selection)
        return matches if self.holdout_days is None else self._rolled(matches, self.holdout_days)

    def _rolled(self, matches: pa.Table, days: int) -> pa.Table:
        """Split by hash, whatever dates the lake is split by, and with the newest training matches held out too."""
        newest, splits = pc.max(matches["date"]).as_py(), matches["split"]
        if newest is None:
            raise KingmakerError(f"registry.holdout_days needs dates, and no selected match of {self.data} has one")
        if self.lake.manifest.settings.cutoffs:
            game = str(matches["game"][0])
            splits = pa.array(split_of(game, each, None, None) for each in matches["match_id"].to_pylist())
        recent = pc.greater(matches["date"], newest - timedelta(days)).fill_null(False)
        splits = pc.if_else(pc.and_(recent, pc.equal(splits, "train")), "validation", splits)
        if not pc.any(pc.equal(splits, "train")).as_py():
            raise KingmakerError(f"registry.holdout_days={days} leaves no match of {self.data} to train on")
        return matches.set_column(matches.schema.get_field_index("split"), "split", splits)

    @property
    def game(self) -> str:
        return (self.selection.game or "hok") if self.is_file else str(self.matches["game"][0])

    @property
    def mode(self) -> str:
        return (self.selection.mode or "5v5") if self.is_file else str(self.matches["mode"][0])

    def match_ids(self, split: str) -> list[str]:
        """Of one split, or of `all`."""
        rows = self.matches if split == "all" else self.matches.filter(pc.field("split") == split)
        return sorted(rows["match_id"].to_pylist())


@dataclass
class Evaluation:
    figures: dict[str, Any]  # what `evaluate --json` prints; its numbers also become MLflow metrics
    text: str  # what `evaluate` prints
    card: str = ""  # the model card, in Markdown
    plots: Mapping[str, Callable[[], "Figure"]] = field(default_factory=dict)  # by file stem; drawn only when saved
    summary: str = ""  # what `train` prints, if not all of `text`


class Task(Protocol):
    """Each function runs on the driver. `match_ids` is None when the data is a file, and then means all its rows."""

    METRIC: str  # `log_loss`, or `rmse` where the losses are squared errors
    MIN_MATCHES: int  # the fewest held-out matches on which a champion can be replaced

    def prepare(self, request: Request) -> Plan:
        """Fit vocabularies and statistics and build the model, with its `trained_on` and `validated_on` set."""

    def calibrate(self, plan: Plan, request: Request) -> None:
        """Adjust `plan.model` once it holds its best weights."""

    def match_losses(
        self, model: Model, request: Request, match_ids: list[str] | None, baseline: bool = False
    ) -> "pd.DataFrame":
        """A row for each `match_id` that can be scored and each `part` of it, such as a phase. There may be none.

        `loss` is a weighted sum and `weight` the sum of its weights, which are the same for any model of any release.
        With `baseline`, a column named after the kind's simple baseline has that one's `loss`.
        """

    def evaluate(self, model: Model, request: Request, match_ids: list[str] | None) -> Evaluation: ...


def task_of(kind: str) -> Task:
    return cast(Task, importlib.import_module(f"kingmaker.training.{kind}.task"))


def make_plan(request: Request) -> Plan:
    """The kind's plan, seeded and under the user's `train` settings."""
    torch.manual_seed(request.train.seed)
    plan = task_of(request.kind).prepare(request)
    if plan.train is not None and not plan.train.rows:
        raise KingmakerError(f"{request.data} has no training rows for the {request.kind} model in this selection")
    plan.schedule = scheduled(plan.schedule, request.train)
    if request.start is not None:
        plan.model.trained_on |= request.start.trained_on
        plan.model.validated_on |= request.start.validated_on
    return plan


def scheduled(schedule: Schedule, config: TrainConfig) -> Schedule:
    """A model's own schedule under the user's settings."""
    names = {each.name for each in dataclasses.fields(schedule)}.intersection(config.__struct_fields__)
    given = {name: value for name in names if (value := getattr(config, name)) is not None}
    if "epochs" in given:
        given = {"steps": None, "min_steps": 1, "max_steps": None} | given
    return dataclasses.replace(schedule, **given)

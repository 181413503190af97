"""How a model was made and how well it then did. This lies beside its weights, and goes wherever they do."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import redacted
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.devices import local_device
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.model import Model, model_type
from kingmaker.training.engine.task import Request, make_plan, task_of
from kingmaker.training.registry.loading import checked, fetched
from kingmaker.training.registry.losses import Estimate, bounded, mean_loss
from kingmaker.training.registry.storage import read_model
from kingmaker.training.registry.workspace import parameters

PROVENANCE = "provenance.json"


class Provenance(msgspec.Struct):
    settings: dict[str, str]  # the parameters of its run
    recipe: dict[str, str]  # those that shape a model and are not their release's defaults
    promised: Estimate | None = None  # its loss on its validation matches
    passed_over: frozenset[str] = frozenset()  # the lake's other matches of its game, up to `--until`

    @classmethod
    def of(cls, model: Model, request: Request) -> "Provenance":
        passed_over: frozenset[str] = frozenset()
        if not request.is_file:
            there = request.changed(selection=Selection(request.game, request.mode, until=request.selection.until))
            passed_over = frozenset(there.match_ids("all")) - model.trained_on - model.validated_on
        return cls(parameters(request), _recipe(request), validation_loss(model, request), passed_over)


class Contender(NamedTuple):
    """A model to judge. A built-in one, and one of an earlier release, has no provenance."""

    name: str
    model: Model
    provenance: Provenance | None = None

    @classmethod
    def load(cls, uri: str, request: Request) -> "Contender":
        built_in = model_type(request.kind).built_in(uri, request.game, request.mode)
        return cls(uri, built_in) if built_in else cls.at(uri).fitting(request)

    @classmethod
    def at(cls, uri: str) -> "Contender":
        with fetched(uri) as folder:
            path = folder / PROVENANCE
            try:
                provenance = msgspec.json.decode(path.read_bytes(), type=Provenance) if path.exists() else None
            except msgspec.DecodeError as error:
                raise KingmakerError(f"{path} is damaged: {error}") from error
            return cls(redacted(uri), read_model(folder), provenance)

    def fitting(self, request: Request) -> "Contender":
        """Itself, unless it is of another kind, game or mode."""
        checked(self.model, self.name, request.kind, request.game, request.mode)
        return self

    def settings_in_spec(self, names: Iterable[str]) -> dict[str, str]:
        """Those of these settings that its spec holds, which are all that is known of a model with no provenance."""
        spec = {f"{self.model.kind}.{name}": value for name, value in vars(self.model.spec).items()}
        wanted = (f"{self.model.kind}.preset", *names)
        return {name: str(spec[name]) for name in wanted if isinstance(spec.get(name), str | int | float)}


def trial(name: str, request: Request, gpu: bool | None = None) -> Contender:
    """A model fitted in this process, and kept nowhere."""
    notice(f"Fitting {name}")
    plan = make_plan(request)
    if plan.train is not None:
        fit(plan, local_device(gpu))
    task_of(request.kind).calibrate(plan, request)
    return Contender(name, plan.model.cpu().eval(), Provenance(parameters(request), _recipe(request)))


def _recipe(request: Request) -> dict[str, str]:
    defaults = parameters(request.changed(settings=type(request.settings)(), train=TrainConfig(), samples="default"))
    chosen = dict(parameters(request).items() - defaults.items())
    return {name: value for name, value in chosen.items() if not name.startswith(("train.seed", "train.checkpoint"))}


def is_among(match_ids: frozenset[str]) -> pc.Expression:
    return pc.field("match_id").isin(pa.array(list(match_ids), pa.string()))


def validation_loss(model: Model, request: Request) -> Estimate | None:
    """None if the data holds too few of its validation matches to give an interval."""
    task, own = task_of(request.kind), model.validated_on - model.trained_on
    whole = request.unselected()
    rows = task.match_losses(model, whole, None if whole.is_file else bounded(whole.matches.filter(is_among(own))))
    loss = mean_loss(rows[rows["match_id"].isin(own)], "loss", task.METRIC)
    return loss if math.isfinite(loss.error) else None

"""Whether a model does as well on the matches that have arrived since as it did when it was trained."""

from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from kingmaker.pipelines.base.progress import text_table
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.gate import min_matches
from kingmaker.training.registry.losses import Estimate, bounded, gain, mean_loss
from kingmaker.training.registry.provenance import Contender, is_among, validation_loss


@dataclass(frozen=True)
class Checkup:
    name: str
    metric: str
    loss: Estimate
    references: dict[str, tuple[float, Estimate]]  # the loss and the model's gain over it: `promised`, and a baseline
    min_matches: int
    margin: float

    @property
    def behind(self) -> list[str]:
        """The references that it falls short of by more than the margin, with the whole of the interval."""
        if self.loss.matches < self.min_matches:
            return []
        return [name for name, (loss, saved) in self.references.items() if saved.interval[1] < -self.margin * loss]

    @property
    def reason(self) -> str:
        count = self.loss.matches
        if count < self.min_matches:
            return f"Too early to tell: {self.name} has {count:,} new matches, and {self.min_matches:,} are needed."
        if not self.behind:
            return f"No drift: {self.name} holds up on {count:,} new matches."
        worse = " and ".join(name if name == "promised" else f"the {name} baseline" for name in self.behind)
        return f"Drift: on {count:,} new matches, {self.name} does worse than {worse}."

    def figures(self) -> dict[str, Any]:
        references = {
            name: {self.metric: loss, "gain": saved.value, "interval": saved.interval}
            for name, (loss, saved) in self.references.items()
        }
        return {
            "model": self.name,
            "matches": self.loss.matches,
            self.metric: self.loss.value,
            "promised": references.pop("promised", None),
            "baselines": references,
            "min_matches": self.min_matches,
            "drift": bool(self.behind),
            "reason": self.reason,
        }

    def text(self) -> str:
        if self.loss.matches < 2:
            return self.reason
        rows = [(name, loss, str(saved)) for name, (loss, saved) in self.references.items()]
        table = text_table([("the model", self.loss.value, ""), *rows], ("", self.metric, "its gain (95% interval)"))
        return f"{table}\n\n{self.reason}"


def check(subject: Contender, request: Request, config: RegistryConfig) -> Checkup:
    model, provenance, task = subject.model, subject.provenance, task_of(request.kind)
    known, match_ids = model.trained_on | model.validated_on, None
    if not request.is_file:
        new = ~is_among(known | provenance.passed_over if provenance else known)
        last = pc.max(request.unselected().matches.filter(is_among(known))["date"]).as_py()
        if last and not provenance:  # only the dates can tell a new match from one that it passed over
            new &= pc.field("date") > last
        match_ids = bounded(request.matches.filter(new))
    rows = task.match_losses(model, request, match_ids, baseline=True)
    rows = rows[~rows["match_id"].isin(known)]
    loss, references = mean_loss(rows, "loss", task.METRIC), {}
    if promised := provenance.promised if provenance else validation_loss(model, request):
        references["promised"] = (promised.value, promised.minus(loss))
    for name in rows.columns.difference(["match_id", "part", "weight", "loss"]):
        references[name] = (mean_loss(rows, name, task.METRIC).value, gain(rows, "loss", name, task.METRIC))
    return Checkup(subject.name, task.METRIC, loss, references, min_matches(request.kind, config), config.margin)

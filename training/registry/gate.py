"""The paired comparison of two models, which decides whether a challenger takes the champion's alias."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import absolute
from kingmaker.pipelines.base.progress import notice, text_table
from kingmaker.training.engine.task import Request, task_of
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.losses import Estimate, bounded, gain, mean_loss
from kingmaker.training.registry.provenance import Contender, is_among


@dataclass(frozen=True)
class Pairing:
    """The champion's and the challenger's losses on the same matches, and whether the challenger passes."""

    champion: Contender
    challenger: Contender
    rows: pd.DataFrame  # those of `Task.match_losses`, with the loss of `champion` and of `challenger`
    config: RegistryConfig

    @property
    def metric(self) -> str:
        return task_of(self.champion.model.kind).METRIC

    @property
    def min_matches(self) -> int:
        return min_matches(self.champion.model.kind, self.config)

    @cached_property
    def gain(self) -> Estimate:
        return gain(self.rows, "challenger", "champion", self.metric)

    @property
    def is_retrained(self) -> bool:
        """The champion's recipe on most of its matches and more. A night's gain is too small to prove."""
        old, new = self.champion, self.challenger
        same = old.provenance is None or new.provenance is None or old.provenance.recipe == new.provenance.recipe
        before, now = old.model.trained_on, new.model.trained_on
        return same and len(now) > len(before) and 2 * len(now & before) > len(before)

    @property
    def bars(self) -> tuple[float, float]:
        """What the gain, and the low end of its interval, must be above."""
        if not self.is_retrained:
            return 0.0, 0.0
        loss = mean_loss(self.rows, "champion", self.metric).value
        return -self.config.margin * loss, -self.config.worst_case * loss

    @property
    def passes(self) -> bool:
        saved, (bar, low_bar) = self.gain, self.bars
        return saved.matches >= self.min_matches and saved.value > bar and saved.interval[0] > low_bar

    @property
    def reason(self) -> str:
        count, other = self.gain.matches, self.champion.name
        if count < self.min_matches:
            return f"it takes {self.min_matches:,} matches that neither it nor {other} was trained on, not {count:,}"
        rule = "unless it is the same recipe on more matches, the whole interval must be above 0"
        if self.is_retrained:
            rule = "the same recipe on more matches needs over {:+.4f} (from {:+.4f})".format(*self.bars)
        return f"its gain in {self.metric} over {other} is {self.gain} on {count:,} matches; {rule}"

    def differences(self) -> dict[str, tuple[str | None, str | None]]:
        both = (self.champion, self.challenger)
        recorded = [each.provenance.settings for each in both if each.provenance]
        old, new = recorded if len(recorded) == 2 else [each.settings_in_spec(chain(*recorded)) for each in both]
        names = sorted(name for name in old | new if old.get(name) != new.get(name) and "checkpoint" not in name)
        return {name: (old.get(name), new.get(name)) for name in names}

    def figures(self) -> dict[str, Any]:
        """`a` is the champion and `b` the challenger."""
        figures = self._figures(self.rows)
        for key, each in (("a", self.champion), ("b", self.challenger)):
            figures[key] |= {"model": each.name, "training_matches": len(each.model.trained_on)}
        return figures | {
            "metric": self.metric,
            "by_phase": [{"phase": part} | self._figures(rows) for part, rows in self._parts()],
            "settings": self.differences(),
            "min_matches": self.min_matches,
            "retrained": self.is_retrained,
            "bars": self.bars,
            "passes": self.passes,
            "reason": self.reason,
        }

    def text(self) -> str:
        scores = [
            (part, saved.matches, *self._losses(rows), str(saved))
            for part, rows in [("all", self.rows), *self._parts()]
            for saved in [gain(rows, "challenger", "champion", self.metric)]
        ]
        counts = [f"{len(each.model.trained_on):,}" for each in (self.champion, self.challenger)]
        settings = [("training matches", *counts), *((name, *values) for name, values in self.differences().items())]
        sections = [
            f"A: {self.champion.name}\nB: {self.challenger.name}",
            text_table(scores, (self.metric, "matches", "A", "B", "B's gain (95% interval)")),
            text_table(settings, ("what differs", "A", "B")),
            f"B would {'' if self.passes else 'not '}take the alias from A: {self.reason}.",
        ]
        return "\n\n".join(sections)

    def _parts(self) -> list[tuple[str, pd.DataFrame]]:
        parts = [(str(part), rows) for part, rows in self.rows.groupby("part", observed=True)]
        return parts if len(parts) > 1 else []

    def _losses(self, rows: pd.DataFrame) -> list[float]:
        return [mean_loss(rows, column, self.metric).value for column in ("champion", "challenger")]

    def _figures(self, rows: pd.DataFrame) -> dict[str, Any]:
        saved = gain(rows, "challenger", "champion", self.metric)
        a, b = ({self.metric: loss} for loss in self._losses(rows))
        return {"matches": saved.matches, "a": a, "b": b, "gain": saved.value, "interval": saved.interval}


def min_matches(kind: str, config: RegistryConfig) -> int:
    return config.min_matches or task_of(kind).MIN_MATCHES


def compare(champion: Contender, challenger: Contender, request: Request, config: RegistryConfig) -> Pairing:
    """On the request's data and, if most of the champion's matches are not there, on the champion's own as well."""
    rows = _paired(champion, challenger, request, config)
    own, known = champion.provenance and champion.provenance.settings["data"], champion.model.trained_on
    here = 0 if request.is_file else len(known.intersection(request.unselected().match_ids("all")))
    if own and own != absolute(request.data) and 2 * here < len(known):
        with contextlib.suppress(KingmakerError, OSError):  # it may be long gone
            more = _paired(champion, challenger, request.changed(data=own, holdout_days=None), config)
            if len(more := more[~more["match_id"].isin(rows["match_id"])]):
                notice(f"Also comparing on {own}, which {champion.name} was trained on")
                rows = pd.concat([rows, more]) if len(rows) else more
    return Pairing(champion, challenger, rows, config)


def _paired(champion: Contender, challenger: Contender, request: Request, config: RegistryConfig) -> pd.DataFrame:
    """On matches that neither was trained on, from the champion's first day on. The test split is left alone."""
    trained, match_ids = champion.model.trained_on | challenger.model.trained_on, None
    if not request.is_file:
        fair = request.matches.filter(~is_among(trained) & (pc.field("split") != "test"))
        if first := pc.min(request.matches.filter(is_among(champion.model.trained_on))["date"]).as_py():
            covered = fair.filter(pc.field("date").is_null() | (pc.field("date") >= first))
            # A champion of a few days must not be safe from challengers for want of matches.
            fair = covered if len(covered) >= 2 * min_matches(request.kind, config) else fair
        match_ids = bounded(fair)
    old, new = (task_of(request.kind).match_losses(each.model, request, match_ids) for each in (champion, challenger))
    rows = old.rename(columns={"loss": "champion"}).merge(
        new.drop(columns="weight").rename(columns={"loss": "challenger"}), on=["match_id", "part"]
    )
    return rows[~rows["match_id"].isin(trained)]

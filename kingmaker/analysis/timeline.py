"""How a match went, as the joint model saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Array, Event, Match
from kingmaker.pipelines.tables.frames import frames, frames_at
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.model import Joint

STALE_S = 90  # Riot and OpenDota observe once a minute, so an older figure has missed an observation
_PREFIX = "contribution_"


@dataclass(frozen=True, eq=False)
class Timeline:
    """`predictions` has a row for each of the `frames`, or only for the first if the model knows only line-ups."""

    match: Match
    model: Joint
    frames: pa.Table
    predictions: pa.Table

    @classmethod
    def of(cls, match: Match, model: Joint) -> "Timeline":
        return cls.of_each([match], model)[0]

    @classmethod
    def of_each(cls, matches: Sequence[Match], model: Joint) -> list["Timeline"]:
        """In one pass of the model."""
        table = frames(matches)
        own = [_by_match(each) for each in (table, model.predict(table))]
        return [cls(match, model, *tables) for match, *tables in zip(matches, *own, strict=True)]

    @cached_property
    def arrays(self) -> FrameArrays:
        return FrameArrays(self.frames)

    @cached_property
    def t_s(self) -> Array:
        return self.predictions["t_s"].to_numpy()

    @cached_property
    def chance(self) -> Array:
        """Blue's."""
        return self.predictions["blue_win_probability"].to_numpy()

    @property
    def started(self) -> bool:
        """Whether any play is known. A followed Kaiwu match keeps its frames, but not its ticks."""
        return self.match.depth != "line_up" or len(self.frames) > 1 or self.arrays.sides("gold")[0, 0] > 0

    @cached_property
    def stale_s(self) -> Array:
        """For each frame, the age of its observations if that is past `STALE_S`, else 0."""
        age_s = np.nan_to_num(self.arrays.column("gold_age_s"))
        return age_s * (age_s > STALE_S) * bool(self.match.series)  # in ticks, old gold is only a hero out of sight

    @cached_property
    def gaps(self) -> list[tuple[int, int]]:
        """Where observations are missing: from the last frame that had a new one to the next that has, in seconds."""
        t_s, observed_s = self.arrays.t_s, self.arrays.t_s - self.arrays.column("gold_age_s")
        spans = (np.flatnonzero(abs(observed_s - observed_s[row]) < 3) for row in np.flatnonzero(self.stale_s))
        return sorted({(int(t_s[own[0]]), int(t_s[min(own[-1] + 1, len(t_s) - 1)])) for own in spans})

    @cached_property
    def now_s(self) -> float:
        match = self.match
        return max(float(self.arrays.t_s[-1]), (match.duration_ms or 0) / 1000 * (self.started or match.finished))

    def latest(self, field: str) -> tuple[Array, float]:
        """Both sides' totals and blue's lead at the last moment known, which may come after the last frame."""
        known = self.arrays if np.isnan(self._latest.lead(field)[-1]) else self._latest
        return known.sides(field)[:, -1], float(known.lead(field)[-1])

    @cached_property
    def _latest(self) -> FrameArrays:
        last_ms = max([round(1000 * self.now_s), *(event.t_ms for event in self.match.events)])
        return FrameArrays(frames_at([self.match], [np.array([last_ms])]))

    @cached_property
    def parts(self) -> dict[str, Array]:
        """Each group's contribution, then the side bias, in the model's own units."""
        names = [*(_PREFIX + group for group in self.model.spec.groups), "side_bias"]
        return {name.removeprefix(_PREFIX): self.predictions[name].to_numpy() for name in names}

    @property
    def in_log_odds(self) -> bool:
        return self.model.spec.preset == "default"

    @cached_property
    def points(self) -> dict[str, Array]:
        """The parts in percentage points. They sum to blue's chance less 50 or, in the paper preset, to all of it."""
        rate = self._rate(self.chance - 0.5, self._total, 0.5)
        return {name: part * rate for name, part in self.parts.items()}

    def change(self, first: int, last: int) -> dict[str, float]:
        """Each part's share, in percentage points, of the change in blue's chance between two frames."""
        chance, total = (values[last] - values[first] for values in (self.chance, self._total))
        rate = self._rate(chance, total, self.chance[first])
        return {name: float((part[last] - part[first]) * rate) for name, part in self.parts.items()}

    def gained(self, field: str, first: int, last: int) -> list[int]:
        """What each side added to a running total between two frames; 0 where that is unknown."""
        totals, lead = self.arrays.sides(field), self.arrays.lead(field)
        gains = totals[:, last] - np.nan_to_num(totals[:, first])  # before the first observation, nothing
        if np.isnan(gains).any():  # a lead alone shows only the net gain
            gains = np.maximum((lead[last] - np.nan_to_num(lead[first])) * np.array([1, -1]), 0)
        return [int(each) for each in np.nan_to_num(gains)]

    @cached_property
    def events(self) -> list[Event]:
        """The match's own. A source that gives only running totals has each rise dated by the poll that shows it."""
        events = [event for event in self.match.events if event.team is not None]
        kinds = {event.kind for event in events}
        objectives = [("objective", name) for name in GAMES[self.match.game].objectives]
        for kind, name in [("kill", None), ("tower", None), *objectives]:
            field = name or f"{kind}s"
            if kind not in kinds and field not in self.match.logged:
                totals = np.column_stack([self.arrays.sides(field), self.latest(field)[0]])
                rises = np.nan_to_num(np.diff(np.fmax.accumulate(totals, 1))).clip(0, 99).astype(int)
                age_s = np.nan_to_num(self.arrays.column("gold_age_s").astype(float)).clip(0, 29)
                t_ms = (1000 * np.append(self.arrays.t_s - age_s, self.now_s)).round()
                for team, frame in zip(*np.nonzero(rises), strict=True):
                    event = Event(int(t_ms[frame + 1]), kind, int(team), name)  # type: ignore[arg-type]
                    events += [event] * rises[team, frame]
        return sorted(events, key=lambda event: event.t_ms)

    @cached_property
    def _total(self) -> Array:
        return np.sum(list(self.parts.values()), 0)

    def _rate(self, chance: Array, total: Array, around: float) -> Array:
        """Percentage points for each unit of contribution, over a step of `chance` and `total`, however small."""
        slope = np.full(np.shape(total), around * (1 - around))
        return 100 * (np.divide(chance, total, out=slope, where=abs(total) > 1e-6) if self.in_log_odds else np.ones(()))


def chances_before(matches: Sequence[Match], model: Joint) -> Array:
    """Blue's, from the heroes and teams alone. Dota's frame at 0:00 already knows the play before the horn."""
    bare = [replace(match, series=[], events=[], logged=(), ticks=None) for match in matches]
    return model.forecast(frames(bare)).logit.sigmoid().numpy()


def _by_match(table: pa.Table) -> list[pa.Table]:
    starts = np.flatnonzero(table["t_s"].to_numpy() == 0).tolist()
    return [table.slice(start, end - start) for start, end in zip(starts, [*starts[1:], len(table)], strict=True)]

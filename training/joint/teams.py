"""How strong each named team is, and how that drifts.

A team has a value at evenly spaced dates, on a slow clock and on a quick one, and its strength on a day is a blend of
the nearest. Dates with none of its matches stay at the prior's centre, so a strength fades once it is no longer news.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import side_columns
from kingmaker.training.joint.frame_arrays import FrameArrays

CLOCKS = ((730, 0.3), (120, 0.25))  # days between values, and a value's prior spread in log-odds
FEWEST_MATCHES, MOST_TEAMS = 3, 2000


@dataclass(frozen=True)
class Teams:
    """A team's row is its place in `names` plus 1. Days count from 1970."""

    names: tuple[str, ...] = ()
    first_day: int = 0
    last_day: int = 0

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the table of values: teams, clocks, dates."""
        return len(self.names) + 1, len(CLOCKS), (self.last_day - self.first_day) // CLOCKS[-1][0] + 2

    def including(self, names: Iterable[str | None], days: Array) -> "Teams":
        """With room for these matches' teams and days. Rows and dates keep their places."""
        counts = Counter(name for name in names if name and name not in self.names)
        common = sorted((-count, name) for name, count in counts.items() if count >= FEWEST_MATCHES)
        new = [name for _, name in common[: MOST_TEAMS - len(self.names)]]
        known = days[np.isfinite(days)].astype(int).tolist()
        first = self.first_day if self.names else min(known, default=0)
        return Teams((*self.names, *new), first, max([self.last_day, first, *known])) if self.names or new else self

    def inputs(self, arrays: FrameArrays) -> dict[str, Array]:
        """The table's cells that bear on each frame, and their factors, both [frames, 8]. With no date, the latest."""
        names = pa.array(self.names, pa.string())
        rows = np.stack([pc.index_in(side, names).fill_null(-1).to_numpy() + 1 for side in team_names(arrays)], 1)
        elapsed = np.nan_to_num(arrays.column("epoch_day"), nan=self.last_day).clip(-1e6, 1e6) - self.first_day
        periods, spreads = np.array(CLOCKS).T[:, :, None]
        position = elapsed[:, None, None] / periods
        dates = np.floor(position).astype(np.int64) + np.arange(2)
        factors = np.cos((position - dates) * (np.pi / 2)) * spreads * ((dates >= 0) & (dates < self.shape[2]))
        places = (rows[:, :, None, None], np.arange(len(CLOCKS))[:, None], dates[:, None])
        cells = np.ravel_multi_index(places, self.shape, mode="clip")
        signed = factors[:, None] * ((rows > 0) * [1, -1])[:, :, None, None]
        return {"team_cells": cells.reshape(-1, 8), "team_factors": signed.reshape(-1, 8).astype(np.float32)}


def team_names(arrays: FrameArrays) -> list[pa.ChunkedArray]:
    """Blue's and red's, without regard to case or to the way that a letter is encoded."""
    plain = (pc.utf8_normalize(arrays.text(name), "NFKD") for name in side_columns("team"))
    return [pc.utf8_lower(pc.utf8_trim_whitespace(names)) for names in plain]

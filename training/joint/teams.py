"""How strong each named team is, and how that drifts.

A team has a value at evenly spaced dates, on a slow clock and on a quick one, and its strength on a day is a blend of
the nearest. Dates with none of its matches stay at the prior's centre, so a strength fades once it is no longer news.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import side_columns
from kingmaker.training.joint.frame_arrays import FrameArrays

CLOCKS = ((2000, 0.35), (120, 0.25))  # days between values, and a value's prior spread in log-odds
FEWEST_MATCHES, MOST_TEAMS = 3, 2000


@dataclass(frozen=True)
class Teams:
    """A team's row is its place in `names` plus 1. Days count from 1970."""

    names: tuple[str, ...] = ()
    first_day: int = 0
    last_day: int = 0
    clocks: tuple[tuple[int, float], ...] = ((730, 0.3), (120, 0.25))  # those of format 2
    aliases: dict[str, str] = field(default_factory=dict)  # a team's id, or another name that it has had

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the table of values: teams, clocks, dates."""
        return len(self.names) + 1, len(self.clocks), (self.last_day - self.first_day) // self.clocks[-1][0] + 2

    def including(self, played: Iterable[tuple[str | None, str | None]], days: Array) -> "Teams":
        """With room for these matches' teams, each a name and an id, and days. Rows and dates keep their places."""
        aliases, counts = {name: name for name in self.names} | self.aliases, Counter[str]()
        for (name, team_id), count in Counter(played).most_common():
            if own := aliases.get(team_id or "") or aliases.get(name or "") or name or team_id:
                aliases |= {key: own for key in (name, team_id) if key and key not in aliases}
                counts[own] += count * (own not in self.names)
        common = sorted((-count, name) for name, count in counts.items() if count >= FEWEST_MATCHES)
        new = [name for _, name in common[: MOST_TEAMS - len(self.names)]]
        known = days[np.isfinite(days)].astype(int).tolist()
        first = self.first_day if self.names else min(known, default=0)
        names, clocks = (*self.names, *new), self.clocks if self.names else CLOCKS
        aliases = {key: own for key, own in aliases.items() if key != own and own in names}
        return Teams(names, first, max([self.last_day, first, *known]), clocks, aliases) if names else self

    def rows(self, arrays: FrameArrays) -> Array:
        """[frames, 2]: each side's row, by its id or else its name; 0 for an unknown team."""
        row_of = {name: row for row, name in enumerate(self.names, 1)}
        row_of |= {key: row_of[own] for key, own in self.aliases.items()}
        keys, places = pa.array(list(row_of), pa.string()), np.array([*row_of.values(), 0])
        sides = zip(team_ids(arrays), team_names(arrays), strict=True)
        found = [pc.coalesce(*(pc.index_in(key, keys) for key in side)).fill_null(-1).to_numpy() for side in sides]
        return places[np.stack(found, 1)]

    def inputs(self, arrays: FrameArrays) -> dict[str, Array]:
        """The cells that bear on each frame, and their factors, both [frames, 4 × clocks]. With no date, the latest."""
        rows = self.rows(arrays)
        elapsed = np.nan_to_num(arrays.column("epoch_day"), nan=self.last_day).clip(-1e6, 1e6) - self.first_day
        periods, spreads = np.array(self.clocks).T[:, :, None]
        position = elapsed[:, None, None] / periods
        dates = np.floor(position).astype(np.int64) + np.arange(2)
        factors = np.cos((position - dates) * (np.pi / 2)) * spreads * ((dates >= 0) & (dates < self.shape[2]))
        place = (rows[:, :, None, None], np.arange(len(self.clocks))[:, None], dates[:, None])
        cells = np.ravel_multi_index(place, self.shape, mode="clip")
        signed = factors[:, None] * ((rows > 0) * [1, -1])[:, :, None, None]
        return {
            "team_cells": cells.reshape(len(rows), -1),
            "team_factors": signed.reshape(len(rows), -1).astype(np.float32),
        }


def team_names(arrays: FrameArrays) -> list[pa.ChunkedArray]:
    """Blue's and red's, without regard to case or to the way that a letter is encoded."""
    plain = (pc.utf8_normalize(arrays.text(name), "NFKD") for name in side_columns("team"))
    return [pc.utf8_lower(pc.utf8_trim_whitespace(names)) for names in plain]


def team_ids(arrays: FrameArrays) -> list[pa.ChunkedArray]:
    """Blue's and red's, marked so that none is taken for a name."""
    return [pc.binary_join_element_wise("#", arrays.text(name), "") for name in side_columns("team_id")]

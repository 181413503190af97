"""The one model of a game. Nothing after a reader knows which source a `Match` came from."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

import msgspec
import numpy as np

from kingmaker.pipelines.match.ticks import BLUE as BLUE, RED as RED, SIDES as SIDES, Array as Array, Ticks as Ticks

TEAM_SIZES = {"1v1": 1, "3v3": 3, "5v5": 5}

# What is known of a match, in rising order of richness.
DEPTHS = ("line_up", "timeline", "ticks")


class Player(msgspec.Struct, kw_only=True):
    """One hero and its box score. None means that the source does not record the value."""

    unit: int
    team: int
    hero: int
    hero_name: str | None = None
    role: str | None = None  # or lane, as the source has it
    position: str | None = None  # one of its game's five, where the source leaves no doubt
    rank: int | None = None  # higher is better, on the source's own scale
    rating: float | None = None  # only ever the source's own
    kills: int | None = None
    deaths: int | None = None
    assists: int | None = None
    gold: float | None = None
    damage: float | None = None  # dealt to heroes
    damage_taken: float | None = None
    # Percentages, where the source gives them itself.
    damage_share: float | None = None
    damage_taken_share: float | None = None
    gold_share: float | None = None
    participation: float | None = None


class Event(msgspec.Struct, array_like=True, gc=False):
    """`team` gets the credit, and is None for a death that is no one's kill. `killer` and `victim` are units."""

    t_ms: int
    kind: Literal["kill", "tower", "objective"]
    team: int | None
    name: str | None = None
    killer: int | None = None
    victim: int | None = None
    variety: str | None = None  # of an objective
    assists: tuple[int, ...] | None = None  # units


class LoggedEnd(msgspec.Struct, array_like=True):
    """When the log itself shows the match to have ended, and with whose win."""

    t_ms: int
    winner: int | None


class Series(msgspec.Struct):
    """Periodic observations on one clock.

    `t_ms` is int32 [n], ascending. Each of `values` is float32 [n, columns], NaN where nothing was observed.
    A name in `HERO_FIELDS` or `POOLED_FIELDS` has a column for each of `units`. With `units` None the two columns
    are the sides, and the names are `SIDE_FIELDS` or the game's objectives, as running totals. Any name that ends
    in `_lead` has one column, blue's value less red's.
    """

    t_ms: Array
    values: dict[str, Array]
    units: tuple[int, ...] | None = None

    def before(self, end_ms: int | None) -> "Series":
        """Without what was observed at or after the end of the match."""
        count = len(self.t_ms) if end_ms is None else int(np.searchsorted(self.t_ms, end_ms))
        return Series(self.t_ms[:count], {name: rows[:count] for name, rows in self.values.items()}, self.units)


HERO_FIELDS = ("gold", "xp", "level", "creeps", "kills", "deaths", "x", "y", "alive")
# Observed for each hero too, but frames hold only each side's sum. `unspent` is gold; a true ward reveals other wards.
POOLED_FIELDS = ("unspent", "true_wards", "ward_kills")
SIDE_FIELDS = ("gold", "kills", "towers", "xp", "level", "creeps", "deaths", "alive", *POOLED_FIELDS)


class Draft(msgspec.Struct, array_like=True):
    team: int
    hero: int
    picked: bool  # else banned


class Match(msgspec.Struct, kw_only=True):
    game: str
    match_id: str
    source: str
    mode: str = "5v5"
    winner: int | None = None
    duration_ms: int | None = None  # of an unfinished match: how much of it is known
    finished: bool = True
    recorded_ms: int | None = None  # where the timeline of a finished match stops before the match does
    started_at: int | None = None  # Unix seconds
    patch: str | None = None
    league: str | None = None
    team_names: tuple[str | None, str | None] = (None, None)
    team_ids: tuple[str | None, str | None] = (None, None)  # the source's own, which outlast a change of name
    series_id: str | None = None  # shared by the games of one best-of
    series_game: int | None = None  # from 1
    draft: list[Draft] = []  # in order
    players: list[Player] = []
    # Final counts by side that the source states itself: `kills`, `towers`, `gold` and objectives. Never a feature.
    totals: dict[str, tuple[int, int]] = {}
    series: list[Series] = []
    events: list[Event] = []
    # What `events` lists in full, so that none means zero: `kills`, `towers`, objectives by name, and
    # `hero_kills` and `hero_deaths` where kills name their killer and victim. Others count from their first event.
    logged: tuple[str, ...] = ()
    ticks: Ticks | None = None
    ending: LoggedEnd | None = None
    repairs: tuple[str, ...] = ()  # what the source contradicted itself on

    @property
    def depth(self) -> str:
        if self.ticks is not None:
            return "ticks"
        return "timeline" if self.series or self.events else "line_up"

    @property
    def observed_ms(self) -> int:
        """The time of the last periodic observation."""
        return max((int(each.t_ms[-1]) for each in self.series if len(each.t_ms)), default=0)

    def slots(self) -> dict[int, int]:
        """Each player's unit and its place in a ten-wide row: blue in 0 to 4, red in 5 to 9, in order of unit."""
        taken = [0, 5]
        slots = {}
        for player in sorted(self.players, key=lambda player: player.unit):
            slots[player.unit] = taken[player.team]
            taken[player.team] += 1
        return slots


def flattened(matches: Sequence[Match], field: str) -> tuple[list[Any], Array]:
    """The matches' `players`, `events` or `draft` end to end, and for each item its match's place in `matches`."""
    lists = [getattr(match, field) for match in matches]
    return list(chain.from_iterable(lists)), np.repeat(np.arange(len(lists)), list(map(len, lists)))


def series(t_ms: Any, units: Any = None, **values: Any) -> Series:
    """A `Series` from nested lists in which None stands for a value not observed."""
    times = np.asarray(t_ms, np.int32)
    order = np.argsort(times, kind="stable")
    columns = {name: np.asarray(rows, np.float32).reshape(len(times), -1)[order] for name, rows in values.items()}
    return Series(times[order], columns, None if units is None else tuple(units))

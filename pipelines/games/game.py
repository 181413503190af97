"""The description of one game."""

import csv
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any, Literal, NamedTuple

from kingmaker.pipelines.match.model import Array


class Position(NamedTuple):
    shares: tuple[float, float, float]  # of the team's gold, damage and damage taken: means of real matches, in percent
    lanes: tuple[str, ...] = ()  # the roles, besides its own name, under which sources list it


@dataclass(frozen=True)
class Game:
    """The map is the square from `low` to `high` on both axes, with blue at the low corner."""

    name: str
    title: str
    low: float
    high: float
    objectives: tuple[str, ...]
    # Medians of real matches: the length, and what a team earns each second. The joint model's units come from them.
    typical_s: float
    gold_per_s: float
    positions: dict[str, Position]
    # How the sides pair up: through the centre, across the river (top faces top), or along one lane by negating x.
    symmetry: Literal["centre", "river", "x"] = "centre"
    modes: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields that differ on a mode's own map
    varieties: tuple[str, ...] = ()  # of objectives, which are also counted apart
    # Hero id to (English, Chinese) name, where known.
    heroes: dict[int, tuple[str | None, str | None]] = field(default_factory=dict)
    # Discs as (x, y, radius), where the map is known.
    bushes: tuple[tuple[float, float, float], ...] = ()
    walls: tuple[tuple[float, float, float], ...] = ()

    def in_mode(self, mode: str) -> "Game":
        return replace(self, **self.modes[mode]) if mode in self.modes else self

    @property
    def side(self) -> float:
        return self.high - self.low

    @property
    def view(self) -> float:
        """The side of a hero's local view: the same share of the map as JueWu's 30,000 of 113,000."""
        return self.side * 30_000 / 113_000

    def mirror(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Red's places as blue would have them, and back again."""
        twice_centre = self.low + self.high
        if self.symmetry == "x":
            return twice_centre - x, y
        if self.symmetry == "river":
            return twice_centre - y, twice_centre - x
        return twice_centre - x, twice_centre - y


def plain(name: str) -> str:
    """A name without case, spaces or punctuation, so that `Kai'Sa` equals `kaisa`."""
    return "".join(filter(str.isalnum, name.casefold()))


def hero_table(game: str) -> tuple[dict[int, tuple[str | None, str | None]], dict[str, int]]:
    """A game's display names by id, and ids by the plain form of the name that its API uses."""
    text = resources.files(__package__).joinpath(f"{game}_heroes.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines()))
    names = {int(row["id"]): (row["english"] or None, row["chinese"] or None) for row in rows}
    return names, {plain(row["internal"] or row["english"]): int(row["id"]) for row in rows}

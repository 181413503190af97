"""The description of one game."""

from dataclasses import dataclass, field

from pipelines.match import Array

Point = tuple[float, float]


@dataclass(frozen=True)
class Game:
    """The map is the square from `low` to `high` on both axes, with blue at the low corner."""

    name: str
    title: str
    low: float
    high: float
    objectives: tuple[str, ...]
    # True where the lanes pair up across the river (top faces top), False where they do through the centre.
    mirrored_in_river: bool
    # Hero id to (English, Chinese) name, where known.
    heroes: dict[int, tuple[str | None, str | None]] = field(default_factory=dict)
    # Discs as (x, y, radius), where the map is known.
    bushes: tuple[tuple[float, float, float], ...] = ()
    walls: tuple[tuple[float, float, float], ...] = ()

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
        if self.mirrored_in_river:
            return twice_centre - y, twice_centre - x
        return twice_centre - x, twice_centre - y

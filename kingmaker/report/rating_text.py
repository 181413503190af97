"""Ratings for a terminal."""

from tabulate import tabulate

from kingmaker.api.ratings import Ratings
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.report.words import inert
from kingmaker.training.rating.rate import CONTRIBUTIONS

LISTED = 200  # sides, when the ratings go to a file
_HEADERS = ("", "rating", "base", "kills", "deaths", "assists", "damage", "taken", "gold", "particip.", "context")


def ratings_text(rated: Ratings) -> str:
    """A table for each side, and its best player."""
    columns = ["predicted_rating", "base_rating", *CONTRIBUTIONS[: None if rated.model == "context" else -1]]
    numbers = list(zip(*(rated.table[name].to_pylist() for name in columns), strict=True))
    headers, formats = _HEADERS[: len(columns) + 1], ("", ".2f", ".2f", *["+.2f"] * len(CONTRIBUTIONS))
    blocks = [_title(rated)]
    best = _best(rated)
    for side, rows in grouped(range(len(numbers)), rated.sides.__getitem__).items():
        lines = [(inert(rated.names[row]), *numbers[row]) for row in rows]
        table = tabulate(lines, headers, floatfmt=formats, missingval="-", disable_numparse=[0])
        blocks.append("\n".join(filter(None, (inert(side), table, f"Best: {best[side]}" if side in best else ""))))
    return "\n\n".join(blocks)


def best_players(rated: Ratings) -> str:
    lines = [f"Best{side and f' in {inert(side)}'}: {players}" for side, players in _best(rated).items()]
    more = [f"and {len(lines) - LISTED:,} more sides, marked in the column `best`"] * (len(lines) > LISTED)
    return "\n".join([_title(rated), *lines[:LISTED], *more])


def _title(rated: Ratings) -> str:
    return f"{rated.source}, by the {rated.model} rating"


def _best(rated: Ratings) -> dict[str, str]:
    ratings, best = (rated.table[name].to_pylist() for name in ("predicted_rating", "best"))
    partly = {side for side, rating in zip(rated.sides, ratings, strict=True) if rating is None}
    sides = grouped((row for row, is_best in enumerate(best) if is_best), rated.sides.__getitem__)
    return {
        str(side): f"{' and '.join(inert(rated.names[row]) for row in rows)} ({ratings[rows[0]]:.2f})"
        + ", of those rated" * (side in partly)
        for side, rows in sides.items()
    }

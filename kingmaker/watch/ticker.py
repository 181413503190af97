"""Updates as lines for a terminal."""

from collections.abc import Iterator

import msgspec
import numpy as np

from kingmaker.report.course import Course
from kingmaker.report.overview import caveats, reasons
from kingmaker.report.words import Cast, Words, clock, percent, signed
from kingmaker.watch.feed import Update
from pipelines.schemas import LEADS


class Ticker:
    def __init__(self, language: str, hero_list: str | None) -> None:
        self._words, self._hero_list = Words(language), hero_list
        self._last: str | None = None

    def lines(self, update: Update) -> Iterator[str]:
        """A heading whenever the match changes, a line for each frame, and the result."""
        course, words = update.course, self._words
        match, cast = course.match, Cast(course.match, words, self._hero_list)
        lines = []
        if self._last != match.match_id:
            teams = words("page.versus", blue=cast.teams[0], red=cast.teams[1])
            lines += [f"{teams} · {words(f'games.{match.game}')} · {match.match_id}", *caveats(course, cast)]
            self._last = match.match_id
        lines += [self._frame(course, cast, row) for row in update.rows]
        if update.ended:
            won = words("page.no_result") if match.winner is None else words("page.won", team=cast.teams[match.winner])
            lines.append(f"{clock((match.duration_ms or 0) / 1000):>6}  {won}")
        # A name must not be able to send the terminal commands.
        return ("".join(each if each.isprintable() else " " for each in line) for line in lines)

    def _frame(self, course: Course, cast: Cast, row: int) -> str:
        words, parts = self._words, [f"{clock(course.view.t_s[row]):>6}"]
        if predicted := row < len(course.chance):
            blue = percent(course.chance[row])
            parts.append(f"{cast.teams[0]} {blue:2}% – {100 - blue:2}% {cast.teams[1]}")
        for name in LEADS:
            totals = course.view.sides(name)[:, row]
            if not np.isnan(totals).any():
                parts.append(f"{words(f'page.{name}')} {totals[0]:,.0f}–{totals[1]:,.0f}")
        if predicted and course.in_log_odds and (why := reasons(course, team := int(blue < 50), row)):
            listed = words.phrases["comma"].join(f"{words(f'groups.{name}')} {signed(points)}" for name, points in why)
            parts.append(f"({cast.teams[team]}: {listed})")
        return "  ".join(parts)


def json_lines(update: Update) -> Iterator[str]:
    """The rows as `predict` writes them."""
    rows = update.course.predictions.to_pylist()
    return (msgspec.json.encode(rows[row]).decode() for row in update.rows if row < len(rows))

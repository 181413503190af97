"""Updates as lines for a terminal."""

from collections.abc import Iterator

import msgspec
import numpy as np

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.tables.schemas import LEADS
from kingmaker.report.overview import caveats, reasons
from kingmaker.report.words import MatchNames, Words, clock, inert, percent, signed
from kingmaker.watch.feed import Update


class Ticker:
    def __init__(self, words: Words) -> None:
        self._words = words
        self._last: str | None = None

    def lines(self, update: Update) -> Iterator[str]:
        """A heading whenever the match changes, a line for each frame, and the result."""
        timeline, words = update.timeline, self._words
        match, names = timeline.match, MatchNames(timeline.match, words)
        lines = []
        if self._last != match.match_id:
            teams = words("page.versus", blue=names.teams[0], red=names.teams[1])
            lines += [f"{teams} · {words(f'games.{match.game}')} · {match.match_id}", *caveats(timeline, names)]
            self._last = match.match_id
        lines += [self._frame(timeline, names, row) for row in update.rows]
        if update.ended:
            won = words("page.no_result") if match.winner is None else words("page.won", team=names.teams[match.winner])
            lines.append(f"{clock((match.duration_ms or 0) / 1000):>6}  {won}")
        return map(inert, lines)

    def _frame(self, timeline: Timeline, names: MatchNames, row: int) -> str:
        words, parts = self._words, [f"{clock(timeline.arrays.t_s[row]):>6}"]
        if predicted := row < len(timeline.chance):
            blue = percent(timeline.chance[row])
            parts.append(f"{names.teams[0]} {blue:2}% – {100 - blue:2}% {names.teams[1]}")
        for name in LEADS:
            totals = timeline.arrays.sides(name)[:, row]
            if not np.isnan(totals).any():
                parts.append(f"{words(f'page.{name}')} {totals[0]:,.0f}–{totals[1]:,.0f}")
            elif not np.isnan(lead := timeline.arrays.lead(name)[row]):
                parts.append(f"{words(f'page.{name}')} {lead:+,.0f}")
        if predicted and timeline.in_log_odds and (why := reasons(timeline, team := int(blue < 50), row)):
            listed = words.phrases["comma"].join(f"{words(f'groups.{name}')} {signed(points)}" for name, points in why)
            parts.append(f"({names.teams[team]}: {listed})")
        if age_s := timeline.stale_s[row]:
            parts.append(f"[{words('page.silent')} {clock(age_s)}]")
        return "  ".join(parts)


def json_lines(update: Update) -> Iterator[str]:
    """The rows as `predict` writes them."""
    rows = update.timeline.predictions.to_pylist()
    return (msgspec.json.encode(rows[row]).decode() for row in update.rows if row < len(rows))

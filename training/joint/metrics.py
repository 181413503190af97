"""Scores of win probabilities. Intervals come from resampling whole matches, whose frames share one result."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.model import Array
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.model import Joint

RESAMPLES = 400
BINS = 10
AUC_BINS = 500  # for the interval alone


class ScoredFrames(NamedTuple):
    """A row for each frame, in the order of `Frames.files`."""

    match: Array  # its place in `Frames.match_ids`
    t_s: Array
    wins: Array
    logits: Array
    contributions: Array  # [frames, groups]


def scored(model: Joint, frames: Frames) -> ScoredFrames:
    parts, known = [], np.array(frames.match_ids)
    for table in frames.files():
        arrays, forecast = FrameArrays(table), model.forecast(table)
        numbers, match_ids = arrays.match_numbers
        match = np.searchsorted(known, match_ids)[numbers]
        logits, contributions = forecast.logit.numpy(), forecast.contributions.float().numpy()
        parts.append((match, arrays.t_s, arrays.column("blue_wins"), logits, contributions))
    if not parts:
        raise KingmakerError("none of these matches has a winner, so there is nothing to score")
    return ScoredFrames(*map(np.concatenate, zip(*parts, strict=True)))


def log_losses(logits: Array, wins: Array) -> Array:
    return np.logaddexp(0, logits) - wins * logits


def calibration_slope(logits: Array, wins: Array) -> float:
    """The factor on the log-odds that fits best: under 1 when the model is too sure."""
    slope = 1.0
    for _ in range(8):
        chances = expit(slope * logits)
        step = ((wins - chances) * logits).sum() / ((chances * (1 - chances) * logits**2).sum() + 1e-9)
        slope += np.clip(step, -0.5, 0.5)
    return float(slope)


class Outcomes:
    """The results of some frames, against which any model's log-odds for them are scored on the same resamples."""

    def __init__(self, wins: Array, match: Array) -> None:
        self.wins = wins.astype(np.float64)
        numbers, self.match = np.unique(match, return_inverse=True)
        self.matches = len(numbers)

    def scores(self, logits: Array, intervals: bool = True) -> dict[str, Any]:
        """`intervals` holds the central 95% of each."""
        chances, wins = expit(logits), self.wins
        draws = self._draws if intervals else self._draws[:1]
        frames = self._sums(draws, np.ones(len(wins)))[:, 0]
        right = np.where(logits == 0, 0.5, (logits > 0) == wins)
        information = chances * (1 - chances) * logits**2
        by_draw = {
            "log_loss": self._sums(draws, log_losses(logits, wins))[:, 0] / frames,
            "brier": self._sums(draws, (chances - wins) ** 2)[:, 0] / frames,
            "auc": self._auc(draws, logits),
            "calibration_error": np.abs(self._sums(draws, wins - chances, _bin(chances), BINS)).sum(1) / frames,
            "accuracy": self._sums(draws, right)[:, 0] / frames,
        }
        scores: dict[str, Any] = {name: float(values[0]) for name, values in by_draw.items()}
        slope = scores["calibration_slope"] = calibration_slope(logits, wins) if information.any() else float("nan")
        if intervals:
            # One Newton step from the fitted slope gives each resample's own.
            fitted = expit(slope * logits)
            curvature = self._sums(draws, fitted * (1 - fitted) * logits**2)[:, 0] + 1e-9
            by_draw["calibration_slope"] = slope + self._sums(draws, (wins - fitted) * logits)[:, 0] / curvature
            scores["intervals"] = {name: _interval(values) for name, values in by_draw.items()}
        return scores | {"matches": self.matches, "frames": len(wins)}

    def gain(self, logits: Array, other: Array) -> dict[str, Any]:
        """How much lower the log loss of `logits` is than that of `other`, with a paired interval."""
        saved = log_losses(other, self.wins) - log_losses(logits, self.wins)
        by_draw = self._sums(self._draws, saved)[:, 0] / self._sums(self._draws, np.ones(len(saved)))[:, 0]
        return {"log_loss": float(by_draw[0]), "interval": _interval(by_draw)}

    def reliability(self, logits: Array) -> list[dict[str, float]]:
        chances = expit(logits)
        bins = _bin(chances)
        return [
            {"predicted": chances[rows].mean(), "won": self.wins[rows].mean(), "frames": int(rows.sum())}
            for rows in (bins == each for each in np.unique(bins))
        ]

    @cached_property
    def _draws(self) -> Array:
        """How often each match counts, [1 + RESAMPLES, matches]. The first row is the data as it is."""
        picks = np.random.default_rng(0).integers(self.matches, size=(RESAMPLES, self.matches))
        return np.array([np.ones(self.matches), *(np.bincount(row, minlength=self.matches) for row in picks)])

    def _sums(self, draws: Array, values: Array, bins: Array | None = None, width: int = 1) -> Array:
        columns = np.zeros(len(values), int) if bins is None else bins
        return np.asarray(draws @ sparse.csr_array((values, (self.match, columns)), shape=(self.matches, width)))

    def _auc(self, draws: Array, logits: Array) -> Array:
        levels, rank = np.unique(logits, return_inverse=True)

        def area(counts: Array, bins: Array, width: int) -> Array:
            won, lost = self._sums(counts, self.wins, bins, width), self._sums(counts, 1 - self.wins, bins, width)
            pairs = won.sum(1) * lost.sum(1)
            return (won * (lost.cumsum(1) - lost / 2)).sum(1) / np.where(pairs, pairs, np.nan)

        coarse = area(draws[1:], rank * AUC_BINS // len(levels), AUC_BINS)
        return np.concatenate([area(draws[:1], rank, len(levels)), coarse])


def _bin(chances: Array) -> Array:
    return np.minimum((chances * BINS).astype(int), BINS - 1)


def _interval(by_draw: Array) -> list[float]:
    known = by_draw[1:][np.isfinite(by_draw[1:])]
    return np.quantile(known, [0.025, 0.975]).tolist() if len(known) else [float("nan")] * 2


def curve_figures(result: ScoredFrames, groups: Sequence[str]) -> dict[str, Any]:
    """A sound curve's moves are uncorrelated, and their squares add up to the uncertainty, p(1 − p), that it loses."""
    chances, goes_on = expit(result.logits), np.diff(result.match) == 0
    twice = goes_on[:-1] & goes_on[1:]
    if twice.sum() < 20:
        return {}

    def correlation(values: Array, rows: Array) -> float | None:
        earlier, later = np.diff(values)[:-1][rows], np.diff(values)[1:][rows]
        return float(np.corrcoef(earlier, later)[0, 1]) if rows.any() and earlier.std() and later.std() else None

    first, last, at_minute = np.append(True, ~goes_on), np.append(~goes_on, True), result.t_s[1:-1] % 60 == 0
    moved, uncertainty = (np.diff(chances)[goes_on] ** 2).sum(), chances * (1 - chances)
    return {
        "movement": float((moved + ((result.wins - chances)[last] ** 2).sum()) / uncertainty[first].sum()),
        # This leaves out the last move, to the result. It runs high, since a side far ahead tends to end the match.
        "movement_before_the_end": float(moved / max(uncertainty[first].sum() - uncertainty[last].sum(), 1e-9)),
        "correlation_across_minutes": correlation(chances, twice & at_minute),
        "correlation_within_minutes": correlation(chances, twice & ~at_minute),
        "correlation_by_group": {
            name: correlation(result.contributions[:, at], twice) for at, name in enumerate(groups)
        },
    }

"""How each hero fares by phase of the game, smoothed towards the average hero.

A training match is given the statistics of the other folds, since its own result and gold would give its label away.
"""

import zlib
from collections.abc import Callable

import numpy as np

from kingmaker.pipelines.match.model import Array
from kingmaker.training.joint.features import GameState, read_signals
from kingmaker.training.joint.frame_arrays import FrameArrays

FOLDS = 5
PHASE_EDGES = (0.25, 0.6)  # as shares of a typical match's length
PHASES = len(PHASE_EDGES) + 1
SHARES = {"gold": 0.0, "xp": 100.0, "creeps": 5.0}  # and the floor of each


def _for_own_side(blue: Array) -> Array:
    return np.stack([blue, -blue])[:, None]


def _lead(name: str) -> Callable[[GameState], Array]:
    return lambda state: _for_own_side(read_signals(state, [name])[:, 0])


# Each with the number of average matches that it is smoothed with: the noisier, the more.
STATISTICS: dict[str, tuple[Callable[[GameState], Array], int]] = {
    "win_rate": (lambda state: _for_own_side(state.arrays.column("blue_wins") - 0.5), 200),
    "gold_share": (lambda state: state.share("gold"), 10),
    "xp_share": (lambda state: state.share("xp", SHARES["xp"]), 10),
    "creep_share": (lambda state: state.share("creeps", SHARES["creeps"]), 10),
    "kill_share": (lambda state: state.share("kills", 1), 10),
    "death_share": (lambda state: state.share("deaths", 1), 10),
    "advance": (lambda state: state.advance, 10),
    "width": (lambda state: state.width, 10),
    "gold_lead": (_lead("gold_lead"), 60),
    "xp_lead": (_lead("experience_lead"), 60),
    "kill_lead": (_lead("kills"), 60),
    "tower_lead": (_lead("towers"), 60),
}


def fold_of(arrays: FrameArrays) -> Array:
    numbers, match_ids = arrays.match_numbers
    return np.array([zlib.crc32(match_id.encode()) % FOLDS for match_id in match_ids], np.int64)[numbers]


def read_shares(state: GameState) -> Array:
    """float32 [frames, 10, shares], and 0 where unknown."""
    with np.errstate(all="ignore"):
        shares = np.stack([state.share(field, floor) for field, floor in SHARES.items()])
    return np.ascontiguousarray(np.nan_to_num(shares).clip(-1, 4).reshape(len(SHARES), 10, -1).T)


class HeroStatistics:
    """Sums over any number of batches of whole matches."""

    def __init__(self, heroes: int, typical_s: float) -> None:
        self.typical_s = typical_s
        self.shape = (FOLDS, heroes + 1, PHASES)
        self.sums, self.matches = np.zeros((2, len(STATISTICS), *self.shape))

    def add(self, state: GameState, hero_rows: Array) -> None:
        """`hero_rows` is [2, 5, frames]. Each match counts once in each phase that it reaches."""
        phase = np.digitize(state.arrays.t_s / self.typical_s, PHASE_EDGES)
        spell = state.arrays.match_numbers[0] * PHASES + phase
        weights = np.broadcast_to(1 / np.bincount(spell)[spell], hero_rows.shape)
        cells = (fold_of(state.arrays) * self.shape[1] + hero_rows) * PHASES + phase
        for sums, matches, (read, _) in zip(self.sums, self.matches, STATISTICS.values(), strict=True):
            with np.errstate(all="ignore"):
                values = np.broadcast_to(read(state), hero_rows.shape)
            known = np.isfinite(values) & (hero_rows > 0)
            place, weight = cells[known], weights[known]
            sums += np.bincount(place, weight * values[known], sums.size).reshape(self.shape)
            matches += np.bincount(place, weight, sums.size).reshape(self.shape)

    def tables(self) -> Array:
        """float32 [FOLDS + 1, heroes + 1, phases, statistics]: without each fold, then with all.

        Values are in standard deviations from the average hero, who is also row 0.
        """
        sums, matches = (
            np.concatenate([total - by_fold, total], 1)
            for by_fold in (self.sums, self.matches)
            for total in [by_fold.sum(1, keepdims=True)]
        )
        everyone = np.maximum(matches.sum(2, keepdims=True), 1e-9)
        smoothing = np.array([count for _, count in STATISTICS.values()])[:, None, None, None]
        smoothed = (sums - matches * sums.sum(2, keepdims=True) / everyone) / (matches + smoothing)
        spread = np.sqrt((smoothed**2 * matches / everyone)[:, -1:].sum(2, keepdims=True))
        return np.ascontiguousarray(np.moveaxis(smoothed / np.maximum(spread, 1e-3), 0, -1), np.float32)

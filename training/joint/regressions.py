"""Least squares over any number of batches of frames: what events pay, and what the anchors imply."""

import numpy as np

from kingmaker.pipelines.match.model import Array
from kingmaker.training.joint.features import ANCHORS, GameState, read_anchors
from kingmaker.training.joint.spec import LATEST

PRIOR_ROWS = 10  # for which a coefficient's prior counts


class Prices:
    """A minute's change in the lead in gold and experience, regressed on what happened in it and on the lead itself."""

    def __init__(self, objectives: tuple[str, ...]) -> None:
        self.events = ("kills", "towers", *objectives)
        self._products = np.zeros((2, 2 * len(self.events) + 3, 2 * len(self.events) + 3))
        self._needed = False

    def add(self, state: GameState) -> None:
        """`state` has whole matches in time order."""
        arrays = state.arrays
        self._needed |= bool(np.nan_to_num(arrays.column("kills_lead_unpaid")).any())
        rows, match = np.flatnonzero(arrays.column("gold_age_s") == 0), arrays.match_numbers[0]
        minute = (np.diff(match[rows]) == 0) & (np.diff(arrays.t_s[rows]) == 60)
        before, after = rows[:-1][minute], rows[1:][minute]
        changes = [arrays.lead(name)[after] - arrays.lead(name)[before] for name in self.events]
        for products, lead in zip(self._products, map(arrays.lead, ("gold", "xp")), strict=True):
            causes = np.nan_to_num(np.column_stack([*changes, lead[before]])).astype(float)
            timed = causes * np.minimum(state.time[after], LATEST)[:, None]
            design = np.column_stack([causes, timed, lead[after] - lead[before]])
            design = design[~np.isnan(design[:, -1])]
            products += design.T @ design

    def fitted(self) -> dict[str, dict[str, tuple[float, float]]]:
        """None are needed where gold is observed as often as the events."""
        prices = {}
        for resource, products in zip(("gold", "xp"), self._products, strict=True) if self._needed else ():
            gram = products[:-1, :-1] + PRIOR_ROWS * np.eye(len(products) - 1)
            pairs = np.linalg.solve(gram, products[:-1, -1]).reshape(2, -1).T.round(4).tolist()
            prices[resource] = {
                name: (a, b) for name, (a, b) in zip((*self.events, "lead"), pairs, strict=True) if a or b
            }
        return prices


class Implications:
    """Every signal, regressed on each set of anchors over the frames that have it."""

    def __init__(self, signals: int) -> None:
        self._grams = np.zeros((signals, 2 * len(ANCHORS), 2 * len(ANCHORS)))
        self._moments = np.zeros((signals, 2 * len(ANCHORS)))

    def add(self, state: GameState, signals: Array, weight: float = 1.0) -> None:
        anchors = read_anchors(state)[0]
        products = (anchors[:, :, None] * anchors[:, None]).reshape(len(anchors), -1)
        self._grams += weight * (np.isfinite(signals).T.astype(np.float32) @ products).reshape(self._grams.shape)
        self._moments += weight * np.nan_to_num(signals).T @ anchors

    def fitted(self, prior: Array) -> Array:
        """As `prior`, which stands where the frames say nothing: [sets, 2 × ANCHORS, signals]."""
        known = np.tile(np.arange(len(prior))[:, None] >> np.arange(len(ANCHORS)) & 1, 2)[:, None]  # [sets, 1, 2 × A]
        grams = self._grams * known[..., None] * known[..., None, :] + PRIOR_ROWS * np.eye(known.shape[2])
        moments = self._moments * known + PRIOR_ROWS * prior.transpose(0, 2, 1)
        return np.linalg.solve(grams, moments[..., None])[..., 0].transpose(0, 2, 1).astype(np.float32)

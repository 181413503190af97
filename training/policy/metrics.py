"""Sums of each head's errors over samples, weighted back to the natural mix, and the figures that they give."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from kingmaker.pipelines.games.game import Game
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import DIRECTIONS
from kingmaker.training.policy import features
from kingmaker.training.policy.baselines import Baseline, SampleArrays
from kingmaker.training.policy.data import Samples
from kingmaker.training.policy.features import HEADS
from kingmaker.training.policy.model import Policy

POLICY = "policy"
KEYS = ["by", "head", "match_id", "scene", "hero"]
MEASURES = ["log_loss", "accuracy", "top5", "distance_error", "angle_error"]
GRIDS = {"global_intent": layout.GLOBAL_CELLS, "local_intent": layout.LOCAL_CELLS, "aim_position": layout.AIM_CELLS}
RESAMPLES = 1000


@torch.inference_mode()
def sums(model: Policy, baselines: Mapping[str, Baseline], rows: Samples) -> pd.DataFrame:
    """A row for each of KEYS that occurs, with `rows`, `weight`, and each measure's weighted sum."""
    model.eval()
    parts = [pd.DataFrame(columns=KEYS).assign(**dict.fromkeys([*MEASURES, "weight", "rows"], 0.0))]
    for table in rows.tables([*features.COLUMNS, "match_id", "hero"]):
        seen, keys = SampleArrays.of(table), table.select(KEYS[2:]).to_pandas()
        frames = []
        for head, logits in model.reported(features.collate(features.decode(table))).items():
            known = np.flatnonzero(seen.labels[head] >= 0)
            if not len(known):
                continue
            guesses = {name: _among_candidates(guess(seen, head), seen, head) for name, guess in baselines.items()}
            weight = seen.labels["weight"][known].astype(float)
            for name, chances in ({POLICY: logits.exp().numpy()} | guesses).items():
                errors = _errors(chances[known], seen.labels[head][known], head, model.game)
                columns = {measure: values * weight for measure, values in errors.items()}
                frames.append(keys.iloc[known].assign(by=name, head=head, weight=weight, rows=1, **columns))
        parts.append(pd.concat(frames).groupby(KEYS, as_index=False).sum(min_count=1))
    return pd.concat(parts[1:] or parts).reindex(columns=parts[0].columns)


def _among_candidates(chances: Array, seen: SampleArrays, head: str) -> Array:
    if head != "target_slot":
        return chances
    return chances * seen.candidates / np.maximum((chances * seen.candidates).sum(1, keepdims=True), 1e-30)


def _errors(chances: Array, truth: Array, head: str, game: Game) -> dict[str, Array]:
    given, guess = chances[np.arange(len(truth)), truth], chances.argmax(1)
    errors = {"log_loss": -np.log(np.maximum(given, 1e-15)), "accuracy": guess == truth}
    if head in GRIDS:
        cells = GRIDS[head]
        apart = np.hypot(guess // cells - truth // cells, guess % cells - truth % cells)
        errors["top5"] = (chances >= given[:, None]).sum(1) <= 5
        errors["distance_error"] = apart * (game.side if head == "global_intent" else game.view) / cells
    elif head.endswith("direction"):
        turns = (guess - truth) % DIRECTIONS
        errors["angle_error"] = np.minimum(turns, DIRECTIONS - turns) * 360 / DIRECTIONS
    return errors


def figures(totals: pd.DataFrame) -> dict[str, Any]:
    """Of one predictor: `heads`, and `log_loss`, their mean."""
    by_head = totals.groupby("head")[[*MEASURES, "weight", "rows"]].sum(min_count=1).to_dict("index")
    heads = {
        head: {name: total[name] / total["weight"] for name in MEASURES if pd.notna(total[name])}
        | {"rows": int(total["rows"])}
        for head in HEADS
        if (total := by_head.get(head))
    }
    return {"log_loss": float(np.mean([head["log_loss"] for head in heads.values()])), "heads": heads}


def gain(totals: pd.DataFrame, baseline: str, head: str) -> dict[str, float | None]:
    """The share by which the policy's log loss is under the baseline's, with a 95% interval over matches."""
    by_match = totals[totals["head"] == head].pivot_table("log_loss", "match_id", "by", "sum")
    losses = by_match[[POLICY, baseline]].to_numpy()
    random = np.random.default_rng(0)
    drawn = np.array([losses[random.integers(len(losses), size=len(losses))].sum(0) for _ in range(RESAMPLES)])
    ours, theirs = np.vstack([losses.sum(0), drawn]).T
    gains = (theirs - ours) / np.maximum(theirs, 1e-9)
    low, high = np.quantile(gains[1:], [0.025, 0.975]).tolist() if len(losses) > 1 else (None, None)
    return {"gain": float(gains[0]), "low": low, "high": high}

"""A model's forecasts on the lake's frames, beside their results."""

from typing import NamedTuple

import numpy as np

from pipelines.errors import KingmakerError
from pipelines.match import Array
from training.joint.data import Frames
from training.joint.model import Joint
from training.joint.view import View


class Scored(NamedTuple):
    """A row for each frame, in the order of `Frames.files`."""

    match: Array  # its place in `Frames.match_ids`
    t_s: Array
    wins: Array
    logits: Array
    contributions: Array  # [frames, groups]


def scored(model: Joint, frames: Frames) -> Scored:
    parts, known = [], np.array(frames.match_ids)
    for table in frames.files():
        view, forecast = View(table), model.forecast(table)
        numbers, match_ids = view.match_numbers
        match = np.searchsorted(known, match_ids)[numbers]
        logits, contributions = forecast.logit.numpy(), forecast.contributions.float().numpy()
        parts.append((match, view.t_s, view.column("blue_wins"), logits, contributions))
    if not parts:
        raise KingmakerError("none of these matches has a winner, so there is nothing to score")
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))

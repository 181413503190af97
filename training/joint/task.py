"""The joint model, as `train`, `evaluate` and the registry use it."""

import numpy as np
import pandas as pd

from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Request
from kingmaker.training.joint.comparison import PHASES_MIN, baseline_logits
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.evaluation import evaluate_joint
from kingmaker.training.joint.fit import calibrated, make_plan
from kingmaker.training.joint.metrics import log_losses, scored
from kingmaker.training.joint.model import Joint

METRIC, MIN_MATCHES = "log_loss", 30
_PHASES = [f"from {minute}:00" for minute in PHASES_MIN]

evaluate = evaluate_joint


def prepare(request: Request) -> Plan:
    return make_plan(request, *(Frames.of(request, request.match_ids(split)) for split in ("train", "validation")))


def calibrate(plan: Plan, request: Request) -> None:
    calibrated(plan.model, Frames.of(request, sorted(plan.model.validated_on - plan.model.trained_on)))


def match_losses(model: Joint, request: Request, match_ids: list[str] | None, baseline: bool = False) -> pd.DataFrame:
    """By phase, over every frame. The baseline is the gold lead, or a coin where that cannot be fitted."""
    frames = Frames.of(request, match_ids or [])
    if not frames.match_ids:
        return pd.DataFrame(columns=["match_id", "part", "weight", "loss"])
    result = scored(model, frames)
    logits = {"loss": result.logits}
    if baseline:
        others = (sorted(own.difference(frames.match_ids)) for own in (model.trained_on, model.validated_on))
        train, validation = (Frames.of(request, own) for own in others)
        if train.match_ids and not model.spec.line_ups_only:
            logits["gold"] = baseline_logits(request, model.spec, train, validation, frames, ["gold"])["gold"]
        else:
            logits["coin"] = np.zeros(len(result.logits))
    phase = pd.Categorical.from_codes(np.digitize(result.t_s / 60, PHASES_MIN) - 1, _PHASES)
    rows = {"match_id": pd.Categorical.from_codes(result.match, frames.match_ids), "part": phase, "weight": 1.0}
    losses = pd.DataFrame(rows | {name: log_losses(each, result.wins) for name, each in logits.items()})
    return losses.fillna(dict.fromkeys(logits, np.inf)).groupby(["match_id", "part"], observed=True).sum().reset_index()

"""The joint model, as `train`, `evaluate` and the registry use it."""

from collections.abc import Sequence
from typing import cast

from training.joint.data import Frames
from training.joint.metrics import log_losses
from training.joint.model import Joint
from training.joint.planning import calibrated, plan_for
from training.joint.scoring import scored
from training.model import Model
from training.plan import Plan
from training.task import Evaluation, Request


def prepare(request: Request) -> Plan:
    return plan_for(request, *(Frames.of(request, request.match_ids(split)) for split in ("train", "validation")))


def calibrate(plan: Plan, request: Request) -> None:
    calibrated(plan.model, Frames.of(request, sorted(plan.model.validated_on - plan.model.trained_on)))


def score(model: Model, request: Request, match_ids: list[str]) -> float:
    result = scored(cast(Joint, model), Frames.of(request, match_ids))
    return float(log_losses(result.logits, result.wins).mean())


def evaluate(model: Model, request: Request, match_ids: list[str] | None) -> Evaluation:
    from training.joint.evaluation import evaluate_joint

    return evaluate_joint(cast(Joint, model), request, match_ids or [])


def cross_validate(request: Request, folds: int, sizes: Sequence[int] = ()) -> Evaluation:
    from training.joint import cross_validation

    return cross_validation.cross_validate(request, folds, sizes)

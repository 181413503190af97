"""The joint model, as `train`, `evaluate` and the registry use it."""

from typing import cast

from kingmaker.training.engine.model import Model
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Evaluation, Request
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.evaluation import evaluate_joint
from kingmaker.training.joint.fit import calibrated, make_plan
from kingmaker.training.joint.metrics import log_losses, scored
from kingmaker.training.joint.model import Joint


def prepare(request: Request) -> Plan:
    return make_plan(request, *(Frames.of(request, request.match_ids(split)) for split in ("train", "validation")))


def calibrate(plan: Plan, request: Request) -> None:
    calibrated(plan.model, Frames.of(request, sorted(plan.model.validated_on - plan.model.trained_on)))


def score(model: Model, request: Request, match_ids: list[str]) -> float:
    result = scored(cast(Joint, model), Frames.of(request, match_ids))
    return float(log_losses(result.logits, result.wins).mean())


def evaluate(model: Model, request: Request, match_ids: list[str] | None) -> Evaluation:
    return evaluate_joint(cast(Joint, model), request, match_ids or [])

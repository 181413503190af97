"""Fitting the joint model's baselines, and scoring all of them on the same frames."""

import dataclasses
from collections.abc import Sequence
from typing import Any, cast

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from kingmaker.pipelines.base.progress import bar
from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.splits import match_hash
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, scheduled
from kingmaker.training.joint import baselines
from kingmaker.training.joint.baselines import BaselineInputs
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.fit import calibrated, make_plan
from kingmaker.training.joint.metrics import Outcomes, ScoredFrames, curve_figures, scored
from kingmaker.training.joint.model import STARTER, Joint
from kingmaker.training.joint.spec import JointSpec

BASELINE_MATCHES = 20_000  # at most, since the baselines hold their frames in memory
MINUTE_STEP = 2
PHASES_MIN = (0, 10, 20, 30)

# The joint model itself, refitted under other settings.
VARIANTS: dict[str, dict[str, Any]] = {
    "without_role": {"role": False},
    "without_teams": {"teams": False},
    "paper": {"preset": "paper"},
}

TITLES = {
    "model": "the joint model",
    "without_role": "the joint model without heroes",
    "without_teams": "the joint model without team names",
    "paper": "the paper preset",
    "starter": "the starter",
    "coin": "a coin",
    "gold": "logistic: gold lead × time",
    "logistic": "logistic: team features",
    "logistic_heroes": "logistic: team features, heroes",
    "logistic_time": "logistic: team features × time",
    "logistic_time_heroes": "logistic: team features × time, heroes' slopes",
    "logistic_time_teams": "logistic: team features × time, heroes, team names",
    "lightgbm": "LightGBM: team features",
    "logistic_all": "logistic: all the model's inputs × time",
    "lightgbm_all": "LightGBM: all the model's inputs",
    "svm": "SVM: the paper's settings",
    "svm_tuned": "SVM: a wider kernel",
    "lstm": "LSTM: the paper's",
}


def starter_for(request: Request) -> Joint:
    return cast(Joint, Joint.built_in(STARTER, request.game, request.mode))


def fitted(request: Request, train: Frames, validation: Frames, **settings: Any) -> Joint:
    """A joint model trained in this process, and not registered. With no matches, the starter."""
    if not train.match_ids:
        return starter_for(request)
    torch.manual_seed(request.train.seed)
    request = dataclasses.replace(request, settings=msgspec.structs.replace(request.settings, **settings), start=None)
    plan = make_plan(request, train, validation)
    plan.schedule = scheduled(plan.schedule, request.train)
    fit(plan)
    return calibrated(plan.model, validation)


def baseline_logits(
    request: Request, spec: JointSpec, train: Frames, validation: Frames, test: Frames, names: Sequence[str]
) -> dict[str, Array]:
    """Each named baseline's log-odds for the frames of `test`."""
    minutes = pc.field("t_s").isin(pa.array(range(0, 4 * 3600, 60)))
    train, validation = (
        _at_most(request.game, frames) for frames in (train, validation if validation.match_ids else train)
    )
    known = baselines.QUICK | baselines.SLOW
    # The sequence baselines need every frame. The others learn as much from whole minutes, in half the time.
    every_frame = any(name.startswith(("svm", "lstm")) for name in names)
    rows = [BaselineInputs.of(frames, spec, None if every_frame else minutes) for frames in (train, validation)]
    rows.append(BaselineInputs.of(test, spec))
    logits = {"coin": np.zeros(len(rows[-1].wins))}
    with bar("baselines", len(names), "fits") as progress:
        for name in names:
            if name in known:
                logits[name] = known[name](*rows).astype(np.float64)
            elif name == STARTER:
                logits[name] = scored(starter_for(request), test).logits
            else:
                logits[name] = scored(fitted(request, train, validation, **VARIANTS[name]), test).logits
            progress.update()
    return logits


def baselines_of(frames: Frames, model: Joint, slow: bool) -> list[str]:
    if not frames.timelines:
        names = ["logistic_heroes", "logistic_time_teams", *(["lightgbm_all", "paper"] if slow else [])]
    else:
        names = [STARTER, *baselines.QUICK, *([*baselines.SLOW, *VARIANTS] if slow else [])]
    return [name for name in names if "teams" in model.spec.groups or not name.endswith("teams")]


def compare(result: ScoredFrames, baselines: dict[str, Array], groups: Sequence[str]) -> dict[str, Any]:
    """The model's figures, with the same for each baseline under `baselines`."""
    minute = result.t_s / 60
    phase = np.digitize(minute, PHASES_MIN) - 1
    marks = np.unique(minute[minute % MINUTE_STEP == 0])
    slices = {
        "by_minute": [({"minute": int(mark)}, minute == mark) for mark in marks],
        "by_phase": [({"from_minute": PHASES_MIN[each]}, phase == each) for each in np.unique(phase)],
    }
    everyone = {"model": result.logits, **baselines}
    overall = Outcomes(result.wins, result.match)
    figures = {name: overall.scores(z) | {"reliability": overall.reliability(z)} for name, z in everyone.items()}
    for title, parts in slices.items():
        for label, rows in parts:
            part = Outcomes(result.wins[rows], result.match[rows])
            for name, logits in everyone.items():
                scores = part.scores(logits[rows], intervals=name in ("model", "gold"))
                figures[name].setdefault(title, []).append(label | scores)
    figures["model"]["curve"] = curve_figures(result, groups)
    for name, logits in baselines.items():
        figures[name]["model_gain"] = overall.gain(result.logits, logits)
    return figures.pop("model") | {"baselines": figures}


def _at_most(game: str, frames: Frames) -> Frames:
    chosen = sorted(frames.match_ids, key=lambda match_id: match_hash(game, match_id))[:BASELINE_MATCHES]
    return frames.only(chosen)

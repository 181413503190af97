"""The joint model's plan for a given set of matches."""

import dataclasses
import math

import numpy as np
import torch

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.plan import Plan, Schedule
from kingmaker.training.engine.task import Request
from kingmaker.training.joint.additive import Additive
from kingmaker.training.joint.data import Examples, Frames
from kingmaker.training.joint.metrics import calibration_slope, scored
from kingmaker.training.joint.model import Joint, Prior
from kingmaker.training.joint.statistics import MatchStatistics, position_counts, untrained

# With its frames looking ahead, a timeline has less noise than its result alone: each unit of `look_ahead` is worth
# this many more line-ups. Its noise in the pairs, as a share of a line-up's variance, is smaller still.
LOOK_AHEAD_WORTH = 1.8
TIMELINE_NOISE = 0.45

# A slope measured on n matches is off by about 1.6 / sqrt(n), and a fitted model's own by about 0.03: at this many
# matches the two are equally to be trusted.
CALIBRATION_MATCHES = 3000
SCHEDULES = {
    "default": Schedule(
        epochs=3,
        min_steps=600,
        max_steps=20_000,
        batch_size=1024,
        learning_rate=0.04,
        validations=5,
        precision="float32",
    ),
    # Within its first epoch it starts to memorise line-ups.
    "paper": Schedule(epochs=1, min_steps=100, max_steps=20_000, clip=1.0, validation_rows=16_384, precision="float32"),
}


def make_plan(request: Request, train: Frames, validation: Frames) -> Plan:
    if not train.match_ids:
        raise KingmakerError(f"{request.data} has no {request.game} training match with a winner in this selection")
    config, game = request.settings, GAMES[request.game]
    matches, start = MatchStatistics.of(train, game), request.start
    if isinstance(start, Joint) and not start.is_starter:
        model = _continued(start, matches)
    else:
        model = untrained(train, matches, game, request.mode, config)
    positions = position_counts(request.lake, game, train.match_ids, model.spec.heroes)
    model.spec = dataclasses.replace(model.spec, positions=positions)
    spec, default = model.spec, model.spec.preset == "default"
    model.trained_on, model.validated_on = frozenset(train.match_ids), frozenset(validation.match_ids)

    lengths = matches.frames[matches.frames > 1]
    look_ahead = config.look_ahead if default and len(lengths) else 0.0
    timeline_weight = 1 + LOOK_AHEAD_WORTH * look_ahead
    frame_weight = timeline_weight / lengths.mean() if len(lengths) else 1.0
    bare = len(matches.wins) - len(lengths)
    if isinstance(model.network, Additive):
        picks = np.bincount(spec.rows_of(matches.heroes).ravel(), minlength=len(spec.heroes) + 1)
        if not model.prior.start:
            model.network.narrow(bare / len(matches.wins))
            model.network.popularity[1:] = torch.from_numpy(picks[1:] / max(picks[1:].sum(), 1))
        # The largest pattern that chance alone leaves among 45 pairs a match, if each result is off by a half.
        noise = 0.5 * math.sqrt(45 * (bare + TIMELINE_NOISE * len(lengths)) * len(spec.heroes))
        evidence = (bare + timeline_weight * len(lengths)) * config.prior_scale**2
        model.prior = Prior(evidence, noise * config.prior_scale, look_ahead, model.prior.start)
    schedule = SCHEDULES[spec.preset]
    if default:  # the priors hold it back, so only a clear rise on the validation matches is reason to stop
        schedule = dataclasses.replace(schedule, tolerance=0.3 / math.sqrt(len(validation.match_ids) or 1))
    examples = Examples(spec, frame_weight, out_of_fold=len(model.fold_statistics) > 0, look_ahead=look_ahead > 0)
    return Plan(model, train.stream(examples), validation.stream(Examples(spec, frame_weight)), schedule)


def calibrated(model: Model, frames: Frames) -> Joint:
    """Scales the default preset's log-odds to fit these frames. The paper preset stays as published."""
    assert isinstance(model, Joint)
    if isinstance(model.network, Additive) and frames.match_ids:
        result = scored(model, frames)
        telling = len(set(result.match[abs(result.logits) > 1]))  # close calls say little about the slope
        slope = min(max(calibration_slope(result.logits, result.wins), 0.5), 1.5) if telling else 1.0
        model.network.temperature.fill_(1 + (slope - 1) * telling / (telling + CALIBRATION_MATCHES))
    return model


def _continued(start: Joint, matches: MatchStatistics) -> Joint:
    """`start` with room for new heroes and teams. It keeps its groups and statistics, and is the priors' centre."""
    new = sorted(set(np.unique(matches.heroes).tolist()) - {-1, *start.spec.heroes}) if start.spec.heroes else []
    teams = start.spec.teams.including(matches.teams, matches.days) if start.spec.teams.names else start.spec.teams
    days = matches.period(*start.spec.days)
    timelines = None if start.spec.timelines is None else start.spec.timelines + int((matches.frames > 1).sum())
    heroes = (*start.spec.heroes, *new)
    model = Joint(dataclasses.replace(start.spec, heroes=heroes, teams=teams, days=days, timelines=timelines))
    with torch.no_grad():
        for name, values in model.state_dict().items():
            known = start.state_dict()[name]
            values.zero_()[tuple(map(slice, known.shape))] = known
    if isinstance(model.network, Additive):
        popularity = model.network.popularity
        popularity[len(popularity) - len(new) :] = 1e-6
        model.network.temperature.fill_(1)
        model.prior.start = {name: values.detach().clone() for name, values in model.network.named_parameters()}
    return model

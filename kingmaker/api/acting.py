"""The policy's decisions at one moment of a recorded or running match."""

import numpy as np
import pyarrow as pa

from kingmaker.api.inputs import Given, model_for
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.model import SIDES, Match
from kingmaker.pipelines.match.ticks import ACTIONS, KINDS
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.training.policy.agent import Agent


def decisions_at(match: Match, model: Given, t_s: float | None) -> pa.Table:
    """From the last tick at or before that time, and all before it. A one-hero policy plays only that hero."""
    if match.ticks is None:
        raise KingmakerError(f"match {match.match_id} has no ticks, so there is no state for the policy to act on")
    policy, ticks = model_for("policy", model, match.game, match.mode), match.ticks
    times = np.unique(ticks["t_ms"])
    if t_s is not None and not times[0] <= round(1000 * t_s) <= max(times[-1], match.duration_ms or 0):
        raise KingmakerError(f"match {match.match_id} has ticks from {times[0] / 1000:g} s to {times[-1] / 1000:g} s")
    times = times if t_s is None else times[times <= round(1000 * t_s)]
    line_ups = LineUps.of(match)
    seats = line_ups.heroes >= 0 if policy.spec.hero is None else line_ups.heroes == policy.spec.hero
    agent = Agent(policy, line_ups, seats, brief=True)
    # The agent reacts to what it saw a moment ago, so it is given that moment's ticks one by one.
    recent = times[max(np.searchsorted(times, times[-1] - policy.spec.delay_ms) - 1, 0) :]
    starts, ends = (np.searchsorted(ticks["t_ms"], recent, side) for side in ("left", "right"))
    if starts[0]:
        agent.catch_up({name: values[: starts[0]] for name, values in ticks.items()})
    for start, end in zip(starts, ends, strict=True):
        decided = agent.act({name: values[start:end] for name, values in ticks.items()})
    players = [next(player for player in match.players if player.unit == unit) for unit in decided.unit]
    return pa.table(
        {
            "t_ms": np.full(len(players), times[-1]),
            "team": pa.array([SIDES[player.team] for player in players], pa.string()),
            "unit": decided.unit,
            "hero": pa.array([player.hero for player in players], pa.int32()),
            "action": pa.array(np.array(ACTIONS)[decided.action], pa.string()),
            "target": pa.array(decided.target, pa.int32(), mask=decided.target < 0),
            "target_kind": pa.array(np.array(KINDS)[decided.target_kind], pa.string(), mask=decided.target_kind < 0),
            **{name: getattr(decided, name) for name in ("x", "y", "dx", "dy")},
        }
    )

"""What each kill, building and objective did to the chance of winning, and who gets the credit."""

import copy
import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.match.model import Array, Event, Match, Series
from kingmaker.pipelines.match.ticks import MONSTER, TOWER, Ticks
from kingmaker.pipelines.tables.frames import frames_at
from kingmaker.pipelines.tables.frames.grid import FRAME_MS
from kingmaker.pipelines.tables.frames.observations import ALLOWANCE_MS
from kingmaker.training.joint import starter
from kingmaker.training.joint.features import ANCHORS
from kingmaker.training.joint.model import Joint
from kingmaker.training.joint.spec import GOLD_FLOOR

ASSIST_MS = 10_000
FARMED = ("gold", "experience", "heroes")  # the groups whose change between events is farming


class Play(NamedTuple):
    """One player's share of an event, or of half a minute's farming. `time` is all else, and is no one's."""

    t_s: float
    kind: str  # kill, death, tower, objective, farming or time
    team: int | None
    unit: int | None
    blue_points: float
    event: Event | None = None

    @property
    def own_points(self) -> float:
        return -self.blue_points if self.team else self.blue_points


def can_value(model: Joint) -> bool:
    """The paper preset reads a window of whole frames, so it has no chance for the moments between them."""
    return model.spec.preset == "default" and not model.spec.line_ups_only


def plays(timelines: Sequence[Timeline]) -> list[list[Play]]:
    """Each match's plays in time order. Up to any frame they add up to the curve's change since 0:00."""
    found: dict[Timeline, list[Play]] = {}
    for has_ticks, own in grouped(timelines, lambda timeline: timeline.match.ticks is not None).items():
        model = own[0].model  # ticks show what each event paid, so they need no price
        found |= zip(own, _valued(own, model if has_ticks or model.spec.prices else _priced(model)), strict=True)
    return [found[timeline] for timeline in timelines]


def _valued(timelines: Sequence[Timeline], model: Joint) -> list[list[Play]]:
    spread = [_spread_out(timeline) for timeline in timelines]
    moments = [np.unique([t for _, at, end in own for t in (at - 1, at, end)]).astype(int) for _, own in spread]
    table = frames_at([match for match, _ in spread], moments)
    logit, _, parts = (each.numpy() for each in model.forecast(table))
    farmed = parts[:, [group in FARMED for group in model.spec.groups]].sum(1)
    t_ms = (1000 * table["t_s"].to_numpy()).round().astype(int)
    each_match = np.split(np.arange(len(table)), np.flatnonzero(t_ms == 0)[1:])
    return [
        sorted(_plays(timeline, own, t_ms[rows], logit[rows], farmed[rows]), key=lambda play: play.t_s)
        for timeline, (_, own), rows in zip(timelines, spread, each_match, strict=True)
    ]


def added(found: Sequence[Play]) -> dict[int, float]:
    """Each unit's win probability added for its own team, in points."""
    credited = grouped(found, lambda play: play.unit).items()
    return {unit: sum(play.own_points for play in own) for unit, own in credited if unit is not None}


def _priced(model: Joint) -> Joint:
    """A model that has not learnt what kills and towers pay takes the gold that the starter expects with one more."""
    spec, priced = model.spec, copy.copy(model)
    times, prices = np.array([0.25, 0.75]), {}
    gold_unit = (spec.gold_at(times * spec.typical_s) + GOLD_FLOOR) / 10
    known = sum(1 << ANCHORS.index(anchor) for anchor in ("kills_lead", "towers"))
    implied = starter.weights()[1][known, :, starter.SIGNALS.index("gold_lead")].view(2, -1).numpy()
    for name, anchor, unit in (("kills", "kills_lead", 5), ("towers", "towers", 3)):  # as those signals count them
        level, slope = implied[:, ANCHORS.index(anchor)]
        prices[name] = tuple(np.polyfit(times, (level + slope * times) * gold_unit / unit, 1)[::-1])
    priced.spec = dataclasses.replace(spec, prices={"gold": prices})
    return priced


def _spread_out(timeline: Timeline) -> tuple[Match, list[tuple[Event, int, int]]]:
    """The match with a millisecond of its own for each event, just before anything observed at its time.

    Each event comes with that moment, and the one at which its effect is complete: in ticks, its own tick.
    """
    match = timeline.match
    executions = [event for event in match.events if event.team is None and event.kind == "kill" and _way(event, match)]
    events = sorted([*timeline.events, *executions], key=lambda event: event.t_ms)
    order = np.arange(len(events))
    moments = np.minimum.accumulate((np.array([e.t_ms for e in events], int) - 1 - order)[::-1])[::-1] + order
    moved = [replace(event, t_ms=t_ms) for event, t_ms in zip(events, moments.tolist(), strict=True)]
    polled = {name for each in match.series if each.units is None for name in each.values}
    counted = polled & {event.name or f"{event.kind}s" for event in events}  # by these events now, not by the polls
    series = []
    for each in match.series:
        late = each.t_ms % FRAME_MS  # what counts for the frame just before it must count for the moments between too
        values = {name: rows for name, rows in each.values.items() if name not in counted}
        series.append(Series(each.t_ms - late * (late <= ALLOWANCE_MS), values, each.units))
    timed = [(e, m.t_ms, e.t_ms if match.ticks else m.t_ms) for e, m in zip(events, moved, strict=True) if m.t_ms > 0]
    return replace(match, events=moved, series=series, logged=(*match.logged, *counted)), timed


def _plays(
    timeline: Timeline, timed: list[tuple[Event, int, int]], t_ms: Array, logit: Array, farmed: Array
) -> Iterator[Play]:
    """`logit`, and `farmed`, its part from gold and experience, are given at each of `t_ms`."""
    steps, moved = (np.diff(each, prepend=each[0]) for each in (100 / (1 + np.exp(-logit)), logit))
    at, end = np.searchsorted(t_ms, np.reshape([moments for _, *moments in timed], (-1, 2))).T
    # What a tick shows, such as a bounty or a hero down, is shared by those of its events that pull the same way.
    ways = np.array([_way(event, timeline.match) for event, _, _ in timed])
    shares = (end > at) & (ways * steps[end] > 0)
    values = steps[at] + shares * steps[end] / np.bincount(end, shares, len(t_ms)).clip(1)[end]
    for (event, _, _), points in zip(timed, values.tolist(), strict=True):
        yield from _credited(timeline, event, points)

    count, frame = len(timeline.t_s), -(-t_ms // FRAME_MS)
    farming = np.divide(steps, moved, out=np.zeros(len(steps)), where=moved != 0) * np.diff(farmed, prepend=farmed[0])
    farming[at] = farming[end[shares]] = 0
    gold, lead = np.nan_to_num(timeline.arrays.slots("gold")), np.nan_to_num(timeline.arrays.lead("gold"))
    farming = np.bincount(frame, farming)[1:count] * (np.diff(lead) != 0)  # with no new observation, only time passed
    events = np.bincount(frame[at], values, count)[1:count]
    rest = 100 * np.diff(timeline.chance) - farming - events
    slots, gains = timeline.match.slots(), np.diff(gold).clip(0).reshape(10, -1).T.tolist()
    ends_s = timeline.t_s[1:].tolist()
    for t_s, points, other, gained in zip(ends_s, farming.tolist(), rest.tolist(), gains, strict=True):
        if points:
            yield from _farming(t_s, points, {unit: gained[slot] for unit, slot in slots.items()}, slots)
        yield Play(t_s, "time", None, None, other)


def _way(event: Event, match: Match) -> int:
    """1 for an event in blue's favour, and -1 for one in red's."""
    gainers = [event.team, *(1 - player.team for player in match.players if player.unit == event.victim)]
    return next((1 - 2 * team for team in gainers if team is not None), 0)


def _credited(timeline: Timeline, event: Event, points: float) -> Iterator[Play]:
    """Half of a kill goes to those who took part, half against whoever died. With no name, the team shares it."""
    way = _way(event, timeline.match)
    sides: list[tuple[str, int, tuple[int | None, ...], str]] = []
    if event.team is not None:
        sides.append((event.kind, event.team, (event.killer, *(event.assists or ())), "kills"))
    if event.kind == "kill":
        sides.append(("death", int(way > 0), (event.victim,), "deaths"))
    for kind, team, named, count in sides:
        units = [player.unit for player in timeline.match.players if player.team == team]
        weights = {unit: 1.0 for unit in units if unit in named}
        if not weights and event.kind == "kill" and not timeline.match.events:
            weights = _rises(timeline, count, event, units)
        if kind != "death" and timeline.match.ticks:
            weights = _hits(timeline.match.ticks, event, units) or weights
        for unit, share in _shared(weights or dict.fromkeys(units, 1.0), points / len(sides)):
            yield Play(event.t_ms / 1000, kind, team, unit, share, event)


def _hits(ticks: Ticks, event: Event, units: list[int]) -> dict[int, float]:
    """Ticks show who took part, and how much: each hero's attacks on what fell, just before it did."""
    if "target" not in ticks or "target_kind" not in ticks:
        return {}
    rows = slice(*np.searchsorted(ticks["t_ms"], np.array([event.t_ms - ASSIST_MS, event.t_ms + 1], np.int32)))
    if event.kind == "kill":
        aimed = ticks["target"][rows] == event.victim
    else:
        aimed = ticks["target_kind"][rows] == (TOWER if event.kind == "tower" else MONSTER)
    hitters = ticks["unit"][rows][aimed].tolist()
    return {unit: float(hits) for unit in units if (hits := hitters.count(unit) + (unit == event.killer))}


def _rises(timeline: Timeline, count: str, event: Event, units: list[int]) -> dict[int, float]:
    """Polls name no killer or victim, but show whose count rose."""
    frame, slots = -(-event.t_ms // FRAME_MS), timeline.match.slots()
    counts = np.nan_to_num(timeline.arrays.slots(count)).reshape(10, -1)[:, frame - 1 : frame + 1]
    return {unit: float(rise) for unit in units if (rise := counts[slots[unit], -1] - counts[slots[unit], 0]) > 0}


def _farming(t_s: float, points: float, gains: dict[int, float], slots: dict[int, int]) -> Iterator[Play]:
    """Half goes to the side that gained, by what each hero earned; half against the other, by what each fell short."""
    ahead, most = int(points < 0), max(gains.values(), default=0)
    for team in (0, 1):
        own = {unit: gain for unit, gain in gains.items() if slots[unit] // 5 == team}
        weights = own if team == ahead else {unit: most - gain for unit, gain in own.items()}
        for unit, share in _shared(weights if any(weights.values()) else dict.fromkeys(own, 1.0), points / 2):
            yield Play(t_s, "farming", team, unit, share)


def _shared(weights: dict[int, float], points: float) -> list[tuple[int | None, float]]:
    total = sum(weights.values())
    return [(unit, points * weight / total) for unit, weight in weights.items() if weight] or [(None, points)]

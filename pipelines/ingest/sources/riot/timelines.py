"""A timeline document: observations and events, and the match that it makes with its match document."""

from bisect import bisect_left
from collections import Counter
from itertools import chain

import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.games import lol
from kingmaker.pipelines.ingest.sources.record import BODY, Record, matrix, side
from kingmaker.pipelines.match.model import Array, Event, LoggedEnd, Match, Series

from .matches import NAME, signature_of
from .messages import FrameEvent, Point, TimelineFrame

_MONSTERS = {
    "DRAGON": "dragon",
    "BARON_NASHOR": "baron",
    "RIFTHERALD": "herald",
    "HORDE": "horde",
    "ATAKHAN": "atakhan",
}
_LOGGED = ("kills", "towers", "hero_kills", "hero_deaths", *lol.GAME.objectives, *lol.GAME.varieties)
_UNITS = tuple(range(1, 11))
_WARDS = {"WARD_PLACED", "WARD_KILL"}
_NOTED = {"CHAMPION_KILL", "BUILDING_KILL", "ELITE_MONSTER_KILL", "WARD_KILL"}
_TRUE_WARDS = {"CONTROL_WARD", "VISION_WARD"}
_VARIETIES = {name.upper(): name for name in lol.GAME.varieties}
_NOWHERE = Point()
# The older API stamps the closing frame up to 24 s before the end. A timeline that stops earlier was cut short.
_CLOSING_MS = 30_000
_WARDED_MS = 300_000  # by when someone has placed a ward in any game


def timeline_record(frames: list[TimelineFrame], match_id: str, name: str) -> Record:
    if not frames:
        raise Rejected("bad_document", "the timeline has no frames; download it again", match_id or None)
    frames.sort(key=lambda frame: frame.timestamp)
    t_ms = np.array([frame.timestamp for frame in frames], np.int32)
    noted = [each for frame in frames for each in frame.events if each.type in _NOTED or each.wardType in _TRUE_WARDS]
    events = [event for each in noted if each.type not in _WARDS and (event := _event(each))]
    kills = [event for event in events if event.kind == "kill"]
    killers, victims = Counter(kill.killer for kill in kills), Counter(kill.victim for kill in kills)
    last = next((each for each in frames[-1].events if each.type == "GAME_END"), None)
    wards = _wards(noted, t_ms)
    if t_ms[-1] > _WARDED_MS and not any(each.type == "WARD_PLACED" for frame in frames for each in frame.events):
        del wards["true_wards"]  # some patches log none
        wards = wards if wards["ward_kills"].any() else {}
    match = Match(
        game="lol",
        match_id=match_id,
        source=NAME,
        duration_ms=max([frames[-1].timestamp, *(each.timestamp for each in frames[-1].events)]),
        finished=last is not None,
        ending=LoggedEnd(last.timestamp, side(last.winningTeam, 100, 200)) if last else None,
        series=[Series(t_ms, _states(frames) | wards, _UNITS)],
        events=events,
    )
    return Record(match, BODY, name, signature_of([(killers[unit], victims[unit]) for unit in _UNITS]))


def _states(frames: list[TimelineFrame]) -> dict[str, Array]:
    by_frame = [(frame.participantFrames or {}).values() for frame in frames]
    states = []
    for each in chain.from_iterable(by_frame):
        creeps, at = each.minionsKilled + each.jungleMinionsKilled, each.position or _NOWHERE
        states.append((each.participantId, each.totalGold, each.xp, each.level, creeps, at.x, at.y, each.currentGold))
    rows = matrix(states, 8)
    frame, unit = np.repeat(np.arange(len(frames)), list(map(len, by_frame))), rows[:, 0].astype(int)
    values = np.full((7, len(frames), 12), np.nan, np.float32)  # with a column on each side for any other id
    values[:, frame, unit.clip(0, 11)] = rows[:, 1:].T
    return dict(zip(("gold", "xp", "level", "creeps", "x", "y", "unspent"), values[..., 1:11], strict=True))


def _wards(events: list[FrameEvent], t_ms: Array) -> dict[str, Array]:
    """Each hero's counts up to each observation."""
    stamps = t_ms.tolist()
    cells = [
        (bisect_left(stamps, each.timestamp) * 2 + killed) * 10 + unit - 1
        for each in events
        if each.type in _WARDS
        for killed in (each.type == "WARD_KILL",)
        if 0 < (unit := each.killerId if killed else each.creatorId) <= 10
    ]
    counts = np.bincount(np.array(cells, int), minlength=20 * len(stamps) + 20).reshape(-1, 2, 10)[:-1].cumsum(0, "f4")
    return {"true_wards": counts[:, 0], "ward_kills": counts[:, 1]}


def _event(each: FrameEvent) -> Event | None:
    """Where the credit follows from who the killer is, `join` fills it in."""
    killer, assists = each.killerId or None, each.assistingParticipantIds
    if each.type == "CHAMPION_KILL":
        return Event(each.timestamp, "kill", None, None, killer, each.victimId or None, None, assists or ())
    if each.type == "BUILDING_KILL":
        taker = side(each.teamId, 200, 100)  # teamId lost the building
        if each.buildingType == "INHIBITOR_BUILDING":
            return Event(each.timestamp, "objective", taker, "inhibitor", killer, assists=assists)
        is_tower = each.buildingType == "TOWER_BUILDING"
        return Event(each.timestamp, "tower", taker, None, killer, assists=assists) if is_tower else None
    if each.killerTeamId == 300:
        return None
    name = "elder" if each.monsterSubType == "ELDER_DRAGON" else _MONSTERS.get(each.monsterType or "")
    variety = _VARIETIES.get(each.monsterSubType or "")
    return Event(each.timestamp, "objective", side(each.killerTeamId, 100, 200), name, killer, None, variety, assists)


def join(parts: list[Match]) -> Match:
    header, timeline = parts
    teams = {player.unit: player.team for player in header.players}
    events = []
    for event in timeline.events:
        if event.kind == "kill" and event.killer in teams and event.victim in teams:
            event = replace(event, team=1 - teams[event.victim])
        elif event.kind != "kill" and event.team is None and event.killer in teams:
            event = replace(event, team=teams[event.killer])
        events.append(event)
    (states,) = timeline.series
    end_ms, recorded_ms = header.ending.t_ms if header.ending else header.duration_ms or 0, timeline.duration_ms or 0
    match = replace(header, events=events, series=[states], logged=_LOGGED, ending=timeline.ending or header.ending)
    if "dragon" in header.totals:  # which counts the elders too
        elders = [event.team for event in events if event.name == "elder"]
        blue, red = header.totals["dragon"]
        match.totals = header.totals | {"dragon": (max(blue - elders.count(0), 0), max(red - elders.count(1), 0))}
    if not header.finished and not timeline.finished:
        return replace(match, duration_ms=max(end_ms, recorded_ms))
    if not timeline.finished and states.t_ms[-1] < end_ms - _CLOSING_MS:
        earned = sum(player.gold or np.inf for player in header.players)
        if not abs(states.values["gold"][-1].sum() / earned - 1) < 0.001:
            return replace(match, recorded_ms=recorded_ms)
        match.ending = LoggedEnd(recorded_ms, None)  # it has all the gold that was earned, so nothing is missing
    # The closing frame holds the final totals, whatever its stamp.
    earlier = Series(states.t_ms[:-1], {name: rows[:-1] for name, rows in states.values.items()}, states.units)
    return replace(match, series=[earlier], finished=True)

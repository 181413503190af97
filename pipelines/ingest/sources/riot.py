"""League of Legends: Riot's match and timeline documents, from match-v5 and from the API before it."""

import re
import struct
from bisect import bisect_left
from itertools import chain, starmap
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.paths import folder, stem
from kingmaker.pipelines.games import lol
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.ingest.reconciliation import box_score_total
from kingmaker.pipelines.match.model import Array, Draft, Event, LoggedEnd, Match, Player, Series

from .record import BODY, HEADER, Int, Message, Number, Record, Wrapped, side, unix_seconds

NAME = "riot"
KEYS = ("gameCreation", "gameDuration", "participantFrames", "frameInterval")

_BOT_QUEUES = {7, 31, 32, 33, 800, 810, 820, 830, 840, 850, 870, 880, 890}
_TIERS = ("IRON", "BRONZE", "SILVER", "GOLD", "PLATINUM", "EMERALD", "DIAMOND", "MASTER", "GRANDMASTER", "CHALLENGER")
_MONSTERS = {
    "DRAGON": "dragon",
    "BARON_NASHOR": "baron",
    "RIFTHERALD": "herald",
    "HORDE": "horde",
    "ATAKHAN": "atakhan",
}
_ROLES = {"TOP": "top", "JUNGLE": "jungle", "MIDDLE": "middle", "BOTTOM": "bottom", "UTILITY": "support"}
_LOGGED = ("kills", "towers", "hero_kills", "hero_deaths", *lol.GAME.objectives, *lol.GAME.varieties)
_WARDS = {"WARD_PLACED", "WARD_KILL"}
_NOTED = {"CHAMPION_KILL", "BUILDING_KILL", "ELITE_MONSTER_KILL", "WARD_KILL"}
_TRUE_WARDS = {"CONTROL_WARD", "VISION_WARD"}
_VARIETIES = {name.upper(): name for name in lol.GAME.varieties}
_STATE = struct.Struct("9f")
_STATE_FIELDS = attrgetter(
    "participantId", "totalGold", "xp", "level", "minionsKilled", "jungleMinionsKilled", "position.x", "position.y",
    "currentGold",
)  # fmt: skip
# The older API stamps the closing frame up to 24 s before the end. A timeline that stops earlier was cut short.
_CLOSING_MS = 30_000
_WARDED_MS = 300_000  # by when someone has placed a ward in any game
_SMITE = 11
_OBJECTIVES = {
    "tower": "towers", "inhibitor": "inhibitor", "dragon": "dragon", "baron": "baron", "riftHerald": "herald",
    "horde": "horde", "atakhan": "atakhan",
}  # fmt: skip
_HALVES = {HEADER: b"gameDuration", BODY: b"participantFrames"}
_FILLER = re.compile(r"match(es)?|time_?lines?|info|data|details?|[\W_]", re.IGNORECASE)


class _Stats(Message):
    kills: Int | None = None
    deaths: Int | None = None
    assists: Int | None = None
    goldEarned: Number | None = None
    totalDamageDealtToChampions: Number | None = None
    totalDamageTaken: Number | None = None


class _Lane(Message):
    lane: str | None = None
    role: str | None = None


class _Participant(_Stats, kw_only=True):
    participantId: Int
    teamId: int | None = None
    championId: int = 0
    championName: str | None = None
    teamPosition: str | None = None
    timePlayed: Int | None = None
    spell1Id: int | None = None
    spell2Id: int | None = None
    highestAchievedSeasonTier: str | None = None
    stats: _Stats | None = None
    timeline: _Lane | None = None


class _Ban(Message):
    championId: int
    pickTurn: int = 0


class _Count(Message):
    kills: Int


class _Team(Message):
    teamId: int
    win: Any = None
    bans: list[_Ban] | None = None
    towerKills: Int | None = None
    inhibitorKills: Int | None = None
    dragonKills: Int | None = None
    baronKills: Int | None = None
    riftHeraldKills: Int | None = None
    objectives: dict[str, _Count] = {}


class _Position(Message):
    x: Number = np.nan
    y: Number = np.nan


class _State(Message):
    participantId: Int
    totalGold: Number = np.nan
    currentGold: Number = np.nan
    xp: Number = np.nan
    level: Number = np.nan
    minionsKilled: Number = np.nan
    jungleMinionsKilled: Number = 0
    position: _Position | None = None


class _Event(Message):
    type: str
    timestamp: Int
    killerId: Int = 0
    victimId: Int = 0
    assistingParticipantIds: tuple[Int, ...] | None = None
    winningTeam: int | None = None
    creatorId: int = 0
    wardType: str | None = None
    teamId: int | None = None
    killerTeamId: int | None = None
    buildingType: str | None = None
    monsterType: str | None = None
    monsterSubType: str | None = None


class _Frame(Message):
    timestamp: Int
    participantFrames: dict[str, _State] | None = None
    events: list[_Event] = []


class _Info(Message):
    gameId: int | None = None
    platformId: str | None = None
    gameCreation: int | None = None
    gameStartTimestamp: int | None = None
    gameEndTimestamp: int | None = None
    gameDuration: Int | None = None
    gameVersion: str | None = None
    gameMode: str = "CLASSIC"
    gameType: str | None = None
    endOfGameResult: str | None = None
    mapId: int = 11
    queueId: int | None = None
    teams: list[_Team] = []
    participants: list[_Participant] = []
    frames: list[_Frame] | None = None


class _Metadata(Message):
    matchId: str = ""
    participants: list[str | None] = []


class _Document(_Info):
    metadata: _Metadata | None = None
    info: _Info | None = None


_DECODER = msgspec.json.Decoder(_Document, strict=False)


def read(document: bytes, path: str) -> list[Record]:
    """The match, its timeline, or both where one was saved inside the other."""
    decoded = _DECODER.decode(document)
    info = decoded.info or decoded
    metadata = decoded.metadata or _Metadata()
    # Spelled many ways: 123.json beside timeline/123.json or 123_timeline.json, or 123/match.json.
    name = _FILLER.sub("", stem(path)) or stem(folder(path))
    records = []
    if info.gameDuration is not None and (info.frames is None or info.participants):
        records.append(_header(info, metadata, name, v5=not any(each.stats for each in info.participants)))
    if info.frames is not None:
        records.append(_timeline(info.frames, metadata.matchId, name))
    if not records:
        raise Wrapped
    other = BODY if records[0].part == HEADER else HEADER
    if len(records) == 1 and _mentions(document, other):
        records += _inside(document, other, path)[:1]
        if len(records) == 1 and other == BODY:
            records[0].notice = "it holds a timeline in a shape that is not read; save that as the API sent it"
    return bound(records)


def without_filler(path: str) -> str:
    """The same for the paths of a match and its timeline, as people name them."""
    return _FILLER.sub("", f"{folder(path)}/{stem(path)}")


def bound(records: list[Any]) -> list[Any]:
    """A match and a timeline without an id that are saved in one document belong together."""
    halves = {each.part: each for each in records if isinstance(each, Record) and each.match.source == NAME}
    if len(records) == len(halves) == 2 and not halves[BODY].match.match_id:
        halves[BODY].match.match_id, halves[BODY].realm = halves[HEADER].match.match_id, halves[HEADER].realm
    return records


def _mentions(document: bytes, part: str) -> bool:
    """A timeline's frames, which are nearly all of it, need no searching for its match."""
    if part == BODY:
        return _HALVES[BODY] in document
    first, last = document.find(_HALVES[BODY]), document.rfind(_HALVES[BODY])
    return _HALVES[HEADER] in document[:first] or _HALVES[HEADER] in document[last:]


def _inside(document: bytes, part: str, path: str) -> list[Record]:
    found = []
    for child in map(bytes, msgspec.json.decode(document, type=dict[str, msgspec.Raw]).values()):
        if _HALVES[part] in child and child.startswith((b"{", b"[")):
            child = child if child.startswith(b"{") else b'{"frames":%b}' % child
            try:
                found += [record for record in read(child, path) if record.part == part]
            except Wrapped:
                found += _inside(child, part, path)
            except msgspec.ValidationError:
                continue
    return found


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


def _header(info: _Info, metadata: _Metadata, name: str, v5: bool) -> Record:
    if not metadata.matchId and info.gameId is None:
        raise Rejected("bad_document", "the match has neither metadata.matchId nor gameId; save the whole response")
    own_id = f"{info.platformId}_{info.gameId}" if v5 and info.platformId else str(info.gameId)
    match = Match(game="lol", match_id=metadata.matchId or own_id, source=NAME)
    realm = info.platformId if match.match_id.isdecimal() else None
    if refusal := _refusal(info, metadata):
        return Record(match, HEADER, name, refusal=refusal, realm=realm)
    teams = {side(team.teamId, 100, 200): team for team in info.teams}
    winners = [team for team, each in teams.items() if each.win in (True, "Win")]
    match.winner = winners[0] if len(winners) == 1 else None
    match.finished = bool(winners) or info.gameEndTimestamp is not None
    match.duration_ms = (info.gameDuration or 0) * (1 if v5 and info.gameEndTimestamp is None else 1000)
    if (
        match.finished
        and info.gameEndTimestamp is None
        and (played := max(p.timePlayed or 0 for p in info.participants))
    ):
        match.ending = LoggedEnd(1000 * played, None)  # before patch 11.20 the duration includes pauses
    match.started_at = unix_seconds(info.gameStartTimestamp or info.gameCreation)
    match.patch = ".".join((info.gameVersion or "").split(".")[:2]) or None
    match.players = [_player(each) for each in sorted(info.participants, key=lambda each: each.participantId)]
    bans = [(ban, team) for team in (0, 1) if team in teams for ban in teams[team].bans or ()]
    bans.sort(key=lambda ban: ban[0].pickTurn)
    match.draft = [Draft(team, ban.championId, False) for ban, team in bans if 0 < ban.championId < 10_000]
    for key, total in _OBJECTIVES.items():
        blue, red = (
            each.objectives[key].kills if key in each.objectives else getattr(each, f"{key}Kills", None)
            for each in (teams.get(team) or _Team(teamId=0) for team in (0, 1))
        )
        if blue is not None and red is not None:
            match.totals[total] = blue, red
    if kills := box_score_total(match, "kills"):
        match.totals["kills"] = kills
    signature = _signature([(each.kills or 0, each.deaths or 0) for each in match.players])
    return Record(match, HEADER, name, signature, realm=realm)


def _refusal(info: _Info, metadata: _Metadata) -> tuple[str, str] | None:
    if info.endOfGameResult not in (None, "GameComplete"):
        return "aborted", f"Riot marks the game {info.endOfGameResult}; nothing to do"
    if info.mapId != 11 or info.gameMode != "CLASSIC" or len(info.participants) != 10:
        found = f"{info.gameMode} on map {info.mapId} with {len(info.participants)} players"
        return "unsupported_mode", f"{found}; only ten-player games on Summoner's Rift are used"
    if info.queueId in _BOT_QUEUES or info.gameType == "TUTORIAL_GAME" or "BOT" in metadata.participants:
        return "unsupported_mode", "a game with bots; only games between people are used"
    return None


def _player(each: _Participant) -> Player:
    stats, lane, tier = each.stats or each, each.timeline or _Lane(), each.highestAchievedSeasonTier
    team = side(each.teamId, 100, 200)
    hero = each.championId if 0 < each.championId < 10_000 else lol.HERO_IDS.get(plain(each.championName or ""))
    if team is None or hero is None:
        raise Rejected("bad_line_up", f"participant {each.participantId} has no valid teamId or champion")
    return Player(
        unit=each.participantId,
        team=team,
        hero=hero,
        hero_name=each.championName,
        role="support" if lane.role == "DUO_SUPPORT" else _ROLES.get(each.teamPosition or lane.lane or ""),
        position="jungle" if _SMITE in (each.spell1Id, each.spell2Id) else None,
        rank=_TIERS.index(tier) if tier in _TIERS else None,
        kills=stats.kills,
        deaths=stats.deaths,
        assists=stats.assists,
        gold=stats.goldEarned,
        damage=stats.totalDamageDealtToChampions,
        damage_taken=stats.totalDamageTaken,
    )


def _timeline(frames: list[_Frame], match_id: str, name: str) -> Record:
    if not frames:
        raise Rejected("bad_document", "the timeline has no frames; download it again", match_id or None)
    frames.sort(key=lambda frame: frame.timestamp)
    t_ms = np.array([frame.timestamp for frame in frames], np.int32)
    noted = [each for frame in frames for each in frame.events if each.type in _NOTED or each.wardType in _TRUE_WARDS]
    events = [event for each in noted if each.type not in _WARDS and (event := _event(each))]
    score = [[0, 0] for _ in range(11)]
    for event in events:
        for column, unit in enumerate((event.killer, event.victim) if event.kind == "kill" else ()):
            score[unit if unit and 0 < unit <= 10 else 0][column] += 1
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
        series=[Series(t_ms, _states(frames) | wards, tuple(range(1, 11)))],
        events=events,
    )
    return Record(match, BODY, name, _signature(score[1:]))


def _states(frames: list[_Frame]) -> dict[str, Array]:
    by_frame = [(frame.participantFrames or {}).values() for frame in frames]
    states = list(chain.from_iterable(by_frame))
    for each in states:
        if each.position is None:
            each.position = _Position()
    # No Python code runs for each state, of which a match has hundreds.
    rows = np.frombuffer(b"".join(starmap(_STATE.pack, map(_STATE_FIELDS, states))), np.float32).reshape(-1, 9)
    frame, unit = np.repeat(np.arange(len(frames)), list(map(len, by_frame))), rows[:, 0].astype(int)
    values = np.full((8, len(frames), 12), np.nan, np.float32)  # with a column on each side for any other id
    values[:, frame, unit.clip(0, 11)] = rows[:, 1:].T
    gold, xp, level, lane, jungle, x, y, unspent = values[..., 1:11]
    return {"gold": gold, "xp": xp, "level": level, "creeps": lane + jungle, "x": x, "y": y, "unspent": unspent}


def _wards(events: list[_Event], t_ms: Array) -> dict[str, Array]:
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


def _event(each: _Event) -> Event | None:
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


def _signature(score: list[Any]) -> str | None:
    """Everyone's kills and deaths, which a match and its timeline share. A handful of kills proves nothing."""
    return " ".join(f"{kills}/{deaths}" for kills, deaths in score) if sum(k for k, _ in score) >= 10 else None

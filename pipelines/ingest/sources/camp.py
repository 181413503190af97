"""Honor of Kings: the Camp app's (王者营地) `battleanalyze` replay."""

import hashlib

import msgspec

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games import hok
from kingmaker.pipelines.match.model import Event, LoggedEnd, Match, Player, Series, series

from .record import Int, Message, Number, Record, Wrapped, side

NAME = "camp"
KEYS = ("camp1GoldArr", "camp2GoldArr", "playBaseInfoArr", "winCamp", "keyEventArr")

_GOLD_FIRST_MS, _GOLD_STEP_MS = 60_000, 30_000
_MONSTER, _BUILDING = 1, 2
_MONSTERS = {8: "overlord", 9: "tyrant", 17: "shadow_tyrant", 26: "prophet", 28: "storm_dragon"}
_CRYSTALS = (10, 20)
_SAME_DEATH_MS = 2000  # deaths are stamped in whole seconds, kills in milliseconds


class _Score(Message):
    heroId: Int
    acntcamp: int
    playerId: str | int | None = None
    killCnt: Int | None = None
    deadCnt: Int | None = None
    assistCnt: Int | None = None


class _Death(Message):
    time: Number


class _Base(Message):
    heroID: Int
    acntCamp: int
    playID: str | int | None = None
    inBattleObjID: int | None = None
    deathPosArr: list[_Death] | None = None


class _Taken(Message):
    dtType: int
    dtID: int
    killTime: Int
    dtCamp: int | None = None
    killerCamp: int | None = None


class _Kill(Message):
    time: Int
    objID: int | None = None
    camp: int | None = None
    killerObjID: int | None = None
    killerCamp: int | None = None


class _Fight(Message):
    killInfo: list[_Kill] | None = None


class _KeyEvent(Message):
    """The part that `eventType` does not name may be filled with anything, so each is decoded only when named."""

    eventType: str | None = None
    dtData: msgspec.Raw = msgspec.Raw(b"null")
    battle: msgspec.Raw = msgspec.Raw(b"null")


class _Track(Message):
    playerID: str | int | None = None
    posArr: list[tuple[Number, Number]] | None = None


class _Report(Message):
    playerPosInfo: list[_Track] | None = None


class _Replay(Message):
    winCamp: str | int | None = None
    matchInfo: list[_Score] | None = None
    playBaseInfoArr: list[_Base] | None = None
    camp1GoldArr: list[Number] | None = None
    camp2GoldArr: list[Number] | None = None
    keyEventArr: list[_KeyEvent] | None = None
    reportData: _Report | None = None


class _Document(_Replay):
    data: _Replay | None = None


def read(document: bytes, path: str) -> Record:
    decoded = msgspec.json.decode(document, type=_Document, strict=False)
    replay = decoded.data or decoded
    bases = {(each.acntCamp, each.heroID): each for each in replay.playBaseInfoArr or ()}
    scores = {(each.acntcamp, each.heroId): each for each in replay.matchInfo or ()}
    if not bases and not scores:
        raise Wrapped
    heroes = sorted(bases.keys() | scores.keys())
    if any(camp not in (1, 2) for camp, _ in heroes):
        raise Rejected("bad_line_up", "a player's camp is neither 1 nor 2")
    players, by_object = [], {}
    by_account: dict[str, int] = {}
    for unit, (camp, hero) in enumerate(heroes, 1):
        score = scores.get((camp, hero)) or _Score(heroId=hero, acntcamp=camp)
        base = bases.get((camp, hero)) or _Base(heroID=hero, acntCamp=camp)
        players.append(
            Player(
                unit=unit, team=camp - 1, hero=hero, kills=score.killCnt, deaths=score.deadCnt, assists=score.assistCnt
            )
        )
        by_account |= {str(account): unit for account in (score.playerId, base.playID) if account is not None}
        if base.inBattleObjID is not None:
            by_object[base.inBattleObjID] = unit

    gold = (replay.camp1GoldArr or [], replay.camp2GoldArr or [])
    events, ending = _key_events(replay.keyEventArr or [], by_object)
    deaths = [
        (round(1000 * death.time), heroes.index(key) + 1)
        for key, base in bases.items()
        for death in base.deathPosArr or ()
    ]
    tracks = [
        (by_account[str(track.playerID)], track.posArr)
        for track in (replay.reportData or _Report()).playerPosInfo or ()
        if track.posArr and str(track.playerID) in by_account
    ]
    timeline = [*_gold(*gold), *(_positions(unit, places) for unit, places in sorted(tracks))]
    # No duration is given: the end is the crystal's fall, else the last thing recorded.
    ends = [*(1000 * len(places) for _, places in tracks), *(event.t_ms for event in events)]
    ends += [int(each.t_ms[-1]) + 1 for each in timeline]
    end_ms = (ending and ending.t_ms) or max(ends, default=None)
    # File names repeat and the body has no id. Account ids stay out of it: they are personal.
    content = msgspec.json.encode([heroes, gold, [(each.kills, each.deaths, each.assists) for each in players]])
    match = Match(
        game="hok",
        match_id=f"camp-{hashlib.blake2b(content, digest_size=8).hexdigest()}",
        source=NAME,
        mode={2: "1v1", 6: "3v3"}.get(len(players), "5v5"),
        winner={"1": 0, "2": 1}.get(str(replay.winCamp)),
        duration_ms=end_ms,
        players=players,
        totals={"gold": (int(gold[0][-1]), int(gold[1][-1]))} if all(gold) else {},
        series=[each.before(end_ms) for each in timeline],
        events=events + _other_deaths(deaths, events),
        ending=ending,
    )
    if replay.keyEventArr is not None:
        match.logged = ("kills", "towers", *_MONSTERS.values(), *(("hero_kills", "hero_deaths") if by_object else ()))
    return Record(match)


def _gold(blue: list[float], red: list[float]) -> list[Series]:
    """Each array's last point is the final total, which is no observation."""
    points = min(len(blue), len(red)) - 1
    if points < 1:
        return []
    t_ms = [_GOLD_FIRST_MS + _GOLD_STEP_MS * step for step in range(points)]
    return [series(t_ms, gold=list(zip(blue[:points], red[:points], strict=True)))]


def _positions(unit: int, places: list[tuple[float, float]]) -> Series:
    x, y = ([hok.CAMP_GRID * value for value in axis] for axis in zip(*places, strict=True))
    return series(range(0, 1000 * len(places), 1000), [unit], x=x, y=y)


def _key_events(key_events: list[_KeyEvent], units: dict[int, int]) -> tuple[list[Event], LoggedEnd | None]:
    """The events, and the first crystal's fall."""
    kills: dict[tuple[int, int | None], _Kill] = {}
    taken: list[_Taken] = []
    for each in key_events:
        if each.eventType == "battle":
            fight = msgspec.json.decode(each.battle, type=_Fight | None, strict=False)
            kills |= {(kill.time, kill.objID): kill for kill in (fight and fight.killInfo) or ()}
        elif each.eventType == "dragontower":
            taken.append(msgspec.json.decode(each.dtData, type=_Taken, strict=False))
    events = []
    for kill in kills.values():
        killer, victim = (units.get(actor) if actor else None for actor in (kill.killerObjID, kill.objID))
        credited = kill.killerCamp != kill.camp and (killer is not None or not units)
        events.append(Event(kill.time, "kill", side(kill.killerCamp, 1, 2) if credited else None, None, killer, victim))
    # A building is reported again and again, and a monster returns.
    taken.sort(key=lambda each: each.killTime)
    reports = grouped(taken, lambda e: (e.dtType, e.dtID, e.dtCamp if e.dtType == _BUILDING else e.killTime))
    ending = None
    for report, *_ in reports.values():
        is_owned = report.dtType == _BUILDING and report.dtCamp
        taker = side(report.dtCamp, 2, 1) if is_owned else side(report.killerCamp, 1, 2)
        if report.dtType == _MONSTER and report.dtID in _MONSTERS:
            events.append(Event(report.killTime, "objective", taker, _MONSTERS[report.dtID]))
        elif report.dtType == _BUILDING and report.dtID in _CRYSTALS:
            ending = ending or LoggedEnd(report.killTime, taker)
        elif report.dtType == _BUILDING:
            events.append(Event(report.killTime, "tower", taker))
    return events, ending


def _other_deaths(deaths: list[tuple[int, int]], events: list[Event]) -> list[Event]:
    """The deaths that no fight lists, such as those to a tower."""
    known = {(event.victim, event.t_ms // 1000) for event in events}
    near = range(-_SAME_DEATH_MS // 1000, _SAME_DEATH_MS // 1000 + 1)
    return [
        Event(t_ms, "kill", None, None, None, unit)
        for t_ms, unit in deaths
        if not any((unit, t_ms // 1000 + step) in known for step in near)
    ]

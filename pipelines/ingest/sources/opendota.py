"""Dota 2: OpenDota's `/matches/{id}`."""

import re
from typing import Annotated, Any

import msgspec

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.games import dota2
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.match.model import Draft, Event, Match, Player, Series, series

from .record import Int, Message, Number, Record, Wrapped, side, unix_seconds

NAME = "opendota"
KEYS = ("radiant_win", "player_slot", "barracks_status_dire")

# Unknown, All Pick, Captains Mode, Random Draft, Single Draft, All Random, Least Played, Captains Draft, ranked.
_MODES = {0, 1, 2, 3, 4, 5, 12, 16, 22}
_BOT_LOBBY = 4
_HERO = "npc_dota_hero_"
_MOST_STARTING_GOLD, _MOST_GOLD_PER_S = 10_000, 60  # several times what any hero earns
_MONSTERS = {"CHAT_MESSAGE_ROSHAN_KILL": "roshan", "CHAT_MESSAGE_MINIBOSS_KILL": "tormentor"}
_LANES = {1: "safe", 2: "middle", 3: "off", 4: "jungle"}
# OpenDota numbers the patches in order; 7.00 is its twentieth.
_PATCH_7_00 = 19


class _Kill(Message):
    time: Int
    key: str = ""


class _Player(Message):
    player_slot: Int
    hero_id: Int
    kills: Int | None = None
    deaths: Int | None = None
    assists: Int | None = None
    total_gold: Number | None = None
    hero_damage: Number | None = None
    damage_taken: dict[str, float] | None = None
    rank_tier: Int | None = None
    lane_role: int | None = None
    times: list[Int] | None = None
    gold_t: list[Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)] | None] | None = None
    xp_t: list[Number | None] | None = None
    lh_t: list[Number | None] | None = None
    kills_log: list[_Kill] | None = None


class _Objective(Message):
    time: Int
    type: str
    key: Any = None
    team: int | None = None


class _Choice(Message):
    is_pick: bool
    hero_id: Int
    team: int
    order: int = 0


class _Named(Message):
    name: str | None = None


class _Document(Message):
    match_id: int | None = None
    duration: Int | None = None
    radiant_win: bool | None = None
    start_time: int | None = None
    game_mode: int = 0
    lobby_type: int | None = None
    patch: Int | None = None
    league: _Named | None = None
    radiant_team: _Named | None = None
    dire_team: _Named | None = None
    players: list[_Player] | None = None
    objectives: list[_Objective] | None = None
    picks_bans: list[_Choice] | None = None


_DECODER = msgspec.json.Decoder(_Document, strict=False)
_EMPTY_OBJECT = re.compile(rb":\s*\{\s*\}")  # how R's jsonlite saves a null


def read(document: bytes, path: str) -> Record:
    try:
        game = _DECODER.decode(document)
    except msgspec.ValidationError:
        game = _DECODER.decode(_EMPTY_OBJECT.sub(b":null", document))
    if game.match_id is None or game.players is None:
        raise Wrapped
    match = Match(game="dota2", match_id=str(game.match_id), source=NAME)
    if game.game_mode not in _MODES or game.lobby_type == _BOT_LOBBY or len(game.players) != 10:
        found = f"game mode {game.game_mode}, lobby {game.lobby_type}, {len(game.players)} players"
        return Record(match, refusal=("unsupported_mode", f"{found}; only standard games between ten people are used"))
    if any(_too_rich(each) for each in game.players):
        return Record(match, refusal=("unsupported_mode", "impossible gold: a practice lobby, or a restored game"))
    players = sorted(game.players, key=lambda each: each.player_slot)
    objectives = game.objectives or []
    # `duration` can run on for many minutes after the ancient has fallen.
    fallen = [each.time for each in objectives if str(each.key).endswith("_fort")]
    end_s = min(fallen, default=game.duration)
    match.duration_ms = None if end_s is None else 1000 * end_s
    match.winner = None if game.radiant_win is None else int(not game.radiant_win)
    match.finished = game.radiant_win is not None or bool(fallen)
    match.started_at = unix_seconds(game.start_time)
    match.patch = f"7.{game.patch - _PATCH_7_00:02}" if game.patch and game.patch >= _PATCH_7_00 else None
    match.league = game.league.name if game.league else None
    match.team_names = ((game.radiant_team or _Named()).name, (game.dire_team or _Named()).name)
    match.players = [_player(unit, each) for unit, each in enumerate(players, 1)]
    choices = sorted(game.picks_bans or (), key=lambda each: each.order)
    match.draft = [Draft(each.team, each.hero_id, each.is_pick) for each in choices if each.team in (0, 1)]
    match.series = _series(players, match.duration_ms if match.finished else None)
    if game.objectives is not None:
        match.logged += ("towers", "roshan", "barracks")
        match.events += [event for each in objectives if (event := _objective(each))]
    if all(each.kills_log is not None for each in players):
        match.logged += ("kills", "hero_kills", "hero_deaths")
        match.events += _kills(players, match.players)
    return Record(match)


def _too_rich(each: _Player) -> bool:
    most = _MOST_STARTING_GOLD + _MOST_GOLD_PER_S * max(each.times or (), default=0)
    return max(filter(None, each.gold_t or ()), default=0) > min(most, limits.MAGNITUDE)


def _player(unit: int, each: _Player) -> Player:
    from_heroes = [max(amount, 0) for source, amount in (each.damage_taken or {}).items() if source.startswith(_HERO)]
    return Player(
        unit=unit,
        team=int(each.player_slot >= 128),
        hero=each.hero_id,
        role=_LANES.get(each.lane_role or 0),
        rank=each.rank_tier,
        kills=each.kills,
        deaths=each.deaths,
        assists=each.assists,
        gold=each.total_gold,
        damage=each.hero_damage,
        damage_taken=min(sum(from_heroes), limits.MAGNITUDE) if each.damage_taken else None,
    )


def _series(players: list[_Player], end_ms: int | None) -> list[Series]:
    clocks: dict[tuple[int, ...], list[int]] = {}
    for index, each in enumerate(players):
        if each.times:
            clocks.setdefault(tuple(each.times), []).append(index)
    result = []
    for times, indexes in clocks.items():
        values = {
            name: list(zip(*(_padded(getattr(players[index], key), len(times)) for index in indexes), strict=True))
            for name, key in (("gold", "gold_t"), ("xp", "xp_t"), ("creeps", "lh_t"))
        }
        result.append(series([1000 * t for t in times], [index + 1 for index in indexes], **values).before(end_ms))
    return result


def _padded(values: list[float | None] | None, length: int) -> list[float | None]:
    return [*(values or ()), *[None] * length][:length]


def _objective(each: _Objective) -> Event | None:
    if each.type in _MONSTERS:
        return Event(1000 * each.time, "objective", side(each.team, 2, 3), _MONSTERS[each.type])
    key = str(each.key)
    if each.type != "building_kill" or "guys" not in key:
        return None
    taker = int("goodguys" in key)  # the key names the loser
    if "_rax" in key:
        return Event(1000 * each.time, "objective", taker, "barracks")
    return Event(1000 * each.time, "tower", taker) if "_tower" in key else None


def _kills(decoded: list[_Player], players: list[Player]) -> list[Event]:
    units = {(player.team, player.hero): player.unit for player in players}
    events = []
    for each, player in zip(decoded, players, strict=True):
        for kill in each.kills_log or ():
            name = kill.key.removeprefix(_HERO)
            if name != kill.key:  # the log also lists Lone Druid's bear
                victim = units.get((1 - player.team, dota2.HERO_IDS.get(plain(name), 0)))
                events.append(Event(1000 * kill.time, "kill", player.team, None, player.unit, victim))
    return events

"""Dota 2: OpenDota's `/matches/{id}`."""

import re
from typing import Annotated, Any

import msgspec
import numpy as np

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games import dota2
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.match.model import Draft, Event, LoggedEnd, Match, Player, Series, series

from .record import Int, Message, Number, Record, Wrapped, side, text_id, unix_seconds

NAME = "opendota"
KEYS = ("radiant_win", "player_slot", "barracks_status_dire")

# Unknown, All Pick, Captains Mode, Random Draft, Single Draft, All Random, Least Played, Captains Draft, ranked.
_MODES = {0, 1, 2, 3, 4, 5, 12, 16, 22}
_BOT_LOBBY = 4
_HERO = "npc_dota_hero_"
_MOST_STARTING_GOLD, _MOST_GOLD_PER_S = 10_000, 60  # several times what any hero earns
_MONSTERS = {"CHAT_MESSAGE_ROSHAN_KILL": "roshan", "CHAT_MESSAGE_MINIBOSS_KILL": "tormentor"}
_TOWERS, _BARRACKS = 11, 6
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
    player_slot: int | None = None


class _Choice(Message):
    is_pick: bool
    hero_id: Int
    team: int
    order: int = 0


class _Named(Message):
    team_id: int | None = None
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
    radiant_name: str | None = None
    dire_name: str | None = None
    radiant_team_id: int | None = None
    dire_team_id: int | None = None
    series_id: int | None = None
    radiant_score: Int | None = None
    dire_score: Int | None = None
    tower_status_radiant: Int | None = None
    tower_status_dire: Int | None = None
    barracks_status_radiant: Int | None = None
    barracks_status_dire: Int | None = None
    radiant_gold_adv: list[float | None] | None = None
    radiant_xp_adv: list[float | None] | None = None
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
    ancient = min((each for each in objectives if str(each.key).endswith("_fort")), key=lambda e: e.time, default=None)
    match.ending = LoggedEnd(1000 * ancient.time, int("goodguys" in str(ancient.key))) if ancient else None
    match.duration_ms = None if game.duration is None else 1000 * game.duration
    match.winner = None if game.radiant_win is None else int(not game.radiant_win)
    match.finished = game.radiant_win is not None or ancient is not None
    match.started_at = unix_seconds(game.start_time)
    match.patch = f"7.{game.patch - _PATCH_7_00:02}" if game.patch and game.patch >= _PATCH_7_00 else None
    match.league = game.league.name if game.league else None
    radiant, dire = game.radiant_team or _Named(), game.dire_team or _Named()
    match.team_names = (radiant.name or game.radiant_name, dire.name or game.dire_name)
    match.team_ids = (text_id(game.radiant_team_id or radiant.team_id), text_id(game.dire_team_id or dire.team_id))
    match.series_id, match.totals = text_id(game.series_id), _totals(game)
    match.players = [_player(unit, each) for unit, each in enumerate(players, 1)]
    choices = sorted(game.picks_bans or (), key=lambda each: each.order)
    match.draft = [Draft(each.team, each.hero_id, each.is_pick) for each in choices if each.team in (0, 1)]
    match.series = _series(players) + _leads(game, players)
    if game.objectives is not None:
        match.logged += ("towers", "roshan", "barracks")
        units: dict[int | None, int] = {each.player_slot: unit for unit, each in enumerate(players, 1)}
        match.events += [event for each in objectives if (event := _objective(each, units.get(each.player_slot)))]
    if all(each.kills_log is not None for each in players):
        match.logged += ("kills", "hero_kills", "hero_deaths")
        match.events += _kills(players, match.players)
    return Record(match)


def _totals(game: _Document) -> dict[str, tuple[int, int]]:
    """A status has a bit for each building that stands. Early matches have 0 on both sides for what they lack."""
    totals = {}
    if game.radiant_score is not None and game.dire_score is not None and game.radiant_score + game.dire_score:
        totals["kills"] = game.radiant_score, game.dire_score
    for name, built, radiant, dire in (
        ("towers", _TOWERS, game.tower_status_radiant, game.tower_status_dire),
        ("barracks", _BARRACKS, game.barracks_status_radiant, game.barracks_status_dire),
    ):
        if radiant is not None and dire is not None and (radiant or dire):
            totals[name] = built - (dire % 2**built).bit_count(), built - (radiant % 2**built).bit_count()
    return totals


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


def _series(players: list[_Player]) -> list[Series]:
    result = []
    for times, units in grouped(range(1, 11), lambda unit: tuple(players[unit - 1].times or ())).items():
        values = {
            name: np.array([_padded(getattr(players[unit - 1], key), len(times)) for unit in units], np.float32).T
            for name, key in (("gold", "gold_t"), ("xp", "xp_t"), ("creeps", "lh_t"))
        }
        if times:
            result.append(series([1000 * t for t in times], units, **values))
    return result


def _leads(game: _Document, players: list[_Player]) -> list[Series]:
    """Radiant's advantage each minute, for where not every hero's own figures were kept."""
    result = []
    for name, lead in (("gold", game.radiant_gold_adv), ("xp", game.radiant_xp_adv)):
        if lead and not all(each.times and getattr(each, f"{name}_t") for each in players):
            clocks = [each.times for each in players if each.times and len(each.times) == len(lead)]
            t_ms = 1000 * np.array(clocks[0] if clocks else range(0, 60 * len(lead), 60), np.int32)
            values = np.array(lead, np.float64).clip(-limits.MAGNITUDE, limits.MAGNITUDE)
            result.append(series(t_ms, **{f"{name}_lead": values}))
    return result


def _padded(values: list[float | None] | None, length: int) -> list[float | None]:
    return [*(values or ()), *[None] * length][:length]


def _objective(each: _Objective, unit: int | None) -> Event | None:
    """Before 2017 a building's fall was logged as a chat message."""
    key, name = str(each.key), _MONSTERS.get(each.type)
    if name or each.type == "CHAT_MESSAGE_TOWER_KILL":
        taker = side(each.team, 2, 3)
    elif each.type == "CHAT_MESSAGE_TOWER_DENY":
        taker = side(each.team, 3, 2) if unit is None else int(unit <= 5)
    elif each.type == "CHAT_MESSAGE_BARRACKS_KILL" and key.isdecimal():
        taker, name = int(int(key) >= 2**_BARRACKS), "barracks"  # Dire's have the low bits
    elif each.type == "building_kill" and "guys" in key and ("_rax" in key or "_tower" in key):
        taker, name = int("goodguys" in key), "barracks" if "_rax" in key else None  # the key names the loser
    else:
        return None
    killer = unit if unit is not None and (unit > 5) == taker else None  # an owner's deny is no one's credit
    return Event(1000 * each.time, "objective" if name else "tower", taker, name, killer)


def _kills(decoded: list[_Player], players: list[Player]) -> list[Event]:
    units = {(player.team, player.hero): player.unit for player in players}
    events = []
    for each, player in zip(decoded, players, strict=True):
        for kill in each.kills_log or ():
            name = kill.key.removeprefix(_HERO)
            if name != kill.key:  # the log also lists Lone Druid's bear
                hero = dota2.HERO_IDS.get(plain(name), 0)
                victim, ally = (units.get((team, hero)) for team in (1 - player.team, player.team))
                if victim is None and ally is not None:  # a deny is a death, and no one's kill
                    events.append(Event(1000 * kill.time, "kill", None, None, None, ally))
                else:
                    events.append(Event(1000 * kill.time, "kill", player.team, None, player.unit, victim))
    return events

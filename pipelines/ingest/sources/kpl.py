"""Honor of Kings: KPL's `battle/open`, as a final box score or as polls of a live game."""

from datetime import UTC, datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.match.model import Draft, Match, Player, Series, series

from .record import PIECE, Int, Message, Number, Record, Wrapped, side, text_id, unix_seconds

NAME = "kpl"
KEYS = ("battle_player_list", "win_camp", "game_duration")

_LIVE, _FINAL = 1, 2
_TOWERS = 9
_SMITE = (80104, 80116)  # the summoner skills that only a jungler takes
_ROLES = {2: "middle", 4: "roam", 5: "jungle", 6: "clash", 7: "farm"}


class _Camp(Message):
    team_id: str | int | None = None
    team_name: str | None = None
    is_win: bool | None = None
    gold: Number | None = None
    kills: Number | None = msgspec.field(default=None, name="kill_num")
    towers: Number | None = msgspec.field(default=None, name="push_tower_num")
    overlord: Number | None = msgspec.field(default=None, name="kill_big_dragon_num")
    tyrant: Number | None = msgspec.field(default=None, name="kill_tyrant_num")
    shadow_tyrant: Number | None = msgspec.field(default=None, name="kill_dark_tyrant_num")
    prophet: Number | None = msgspec.field(default=None, name="kill_prophet_dragon_num")
    shadow_overlord: Number | None = msgspec.field(default=None, name="kill_shadow_dragon_num")
    storm_dragon: Number | None = msgspec.field(default=None, name="kill_storm_dragon_king_num")


class _Summoner(Message):
    summoner_ability_id: int | None = None


class _Player(Message):
    camp: int
    hero_id: Int
    hero_name: str | None = None
    position: int | None = None
    mvp_score: Number | None = None
    kill_num: Int | None = None
    death_num: Int | None = None
    assist_num: Int | None = None
    gold: Number | None = None
    hurt_to_hero_total: Number | None = None
    be_hurt_by_hero_total: Number | None = None
    hurt_to_hero_total_rate: Number | None = None
    be_hurt_by_hero_total_rate: Number | None = None
    participation_rate: Number | None = None
    SummonerAbilityInfo: _Summoner | None = None


class _Choice(Message):
    camp: int
    hero_id: Int
    is_ban_or_pick: int


class _Battle(Message):
    battle_id: str | None = None
    battle_seq: Int | None = None
    status: int | None = None
    win_camp: int | None = None
    game_duration: Int = 0
    camp1: _Camp | None = None
    camp2: _Camp | None = None
    battle_player_list: list[_Player] | None = None
    bp_list: list[_Choice] | None = None


class _Document(_Battle):
    data: _Battle | None = None


_DECODER = msgspec.json.Decoder(_Document, strict=False)
_TOTALS = _Camp.__struct_fields__[3:]


def read(document: bytes, path: str) -> Record:
    decoded = _DECODER.decode(document)
    battle = decoded.data or decoded
    if not battle.battle_id and battle.camp1 and battle.camp1.gold is not None:
        raise Rejected("bad_document", "a KPL response needs its battle_id; save the whole response")
    if not battle.battle_id or battle.status is None:
        raise Wrapped
    camps = (battle.camp1 or _Camp(), battle.camp2 or _Camp())
    # Sorted, so that a hero has the same unit in every poll.
    listed = [each for each in battle.battle_player_list or () if each.hero_id > 0 and each.camp in (1, 2)]
    listed.sort(key=lambda each: (each.camp, each.hero_id))
    stamp = battle.battle_id.rpartition("_")[2]
    finished = battle.status == _FINAL
    match = Match(
        game="hok",
        match_id=battle.battle_id,
        source=NAME,
        winner=side(battle.win_camp, 1, 2) if finished else None,
        duration_ms=battle.game_duration,
        finished=finished,
        started_at=unix_seconds(int(stamp)) if stamp.isdecimal() else None,
        team_names=(camps[0].team_name or None, camps[1].team_name or None),
        team_ids=(text_id(camps[0].team_id), text_id(camps[1].team_id)),
        series_game=battle.battle_seq or None,
        players=[_player(unit, each) for unit, each in enumerate(listed, 1)],
        draft=[
            Draft(each.camp - 1, each.hero_id, each.is_ban_or_pick == 1)
            for each in battle.bp_list or ()
            if each.hero_id > 0 and each.camp in (1, 2)
        ],
    )
    if match.started_at and all(match.team_ids):
        # Games are played between 04:00 and 17:00 UTC, and two teams meet once in a day.
        day = f"{datetime.fromtimestamp(match.started_at, UTC):%Y%m%d}"
        match.series_id = "_".join([day, *sorted(map(str, match.team_ids))])
    for camp in camps:
        _repair(camp, match)
    totals = {name: [getattr(camp, name) for camp in camps] for name in _TOTALS}
    if match.winner is not None and camps[match.winner].towers == 0:  # no crystal falls behind its towers
        totals["towers"], match.repairs = [None, None], ("towers_unrecorded",)
    if match.winner is not None and camps[1 - match.winner].is_win:
        match.repairs += ("winner",)
    if finished:
        match.totals = {name: (int(blue), int(red)) for name, (blue, red) in totals.items() if None not in (blue, red)}
        if not any(totals["gold"]):
            match.totals.pop("gold", None)
    elif battle.status == _LIVE and any(totals["gold"]):  # before the game starts, every total reads 0
        match.series = [series([battle.game_duration], **totals)]
        if len(listed) == 10:
            heroes = [(player.gold or None, player.kills, player.deaths) for player in match.players]
            gold, kills, deaths = zip(*heroes, strict=True)
            match.series.append(series([battle.game_duration], range(1, 11), gold=gold, kills=kills, deaths=deaths))
    return Record(match, PIECE)


def _repair(camp: _Camp, match: Match) -> None:
    """The big dragon count is a total that includes its later kinds, and the tower count can pass what the map has."""
    if camp.overlord is not None:
        later = sum(filter(None, (camp.prophet, camp.shadow_overlord, camp.storm_dragon)))
        camp.overlord = max(camp.overlord - later, 0)
    if (camp.towers or 0) > _TOWERS:
        camp.towers, match.repairs = _TOWERS, ("towers",)


def join(parts: list[Match]) -> Match:
    """The best record, the first of `parts`, with every poll from before its end as the timeline."""
    if len(parts) == 1:
        return parts[0]
    latest = max(parts, key=lambda part: (part.finished, not part.finished and part.duration_ms))
    listing = next((part for part in parts if part.players), latest)  # a poll may lack its players
    best = latest if latest.players else replace(latest, players=listing.players, draft=listing.draft)
    heroes = [player.hero for player in best.players]
    end_ms = best.duration_ms if best.finished else None
    timeline = []
    for kind in (0, 1):
        polls = {
            int(part.series[kind].t_ms[0]): part.series[kind]
            for part in parts[::-1]
            if len(part.series) > kind and (not kind or [player.hero for player in part.players] == heroes)
        }
        if rows := [polls[t_ms] for t_ms in sorted(polls)]:
            values = {name: np.concatenate([row.values[name] for row in rows]) for name in rows[0].values}
            timeline.append(Series(np.array(sorted(polls), np.int32), values, rows[0].units).before(end_ms))
    repairs = tuple(sorted({*best.repairs, *(name for part in parts if not part.finished for name in part.repairs)}))
    return replace(best, series=[each for each in timeline if len(each.t_ms)], repairs=repairs)


def _player(unit: int, each: _Player) -> Player:
    """An unrated player and unrecorded damage both read 0. Rates are often rounded to a tenth, so totals come first."""
    return Player(
        unit=unit,
        team=each.camp - 1,
        hero=each.hero_id,
        hero_name=each.hero_name or None,
        role=_ROLES.get(each.position or 0),
        position="jungle" if (each.SummonerAbilityInfo or _Summoner()).summoner_ability_id in _SMITE else None,
        rating=each.mvp_score or None,
        kills=each.kill_num,
        deaths=each.death_num,
        assists=each.assist_num,
        gold=each.gold,
        damage=each.hurt_to_hero_total or None,
        damage_taken=each.be_hurt_by_hero_total or None,
        damage_share=100 * (each.hurt_to_hero_total_rate or 0) or None,
        damage_taken_share=100 * (each.be_hurt_by_hero_total_rate or 0) or None,
        participation=each.participation_rate,
    )

"""A match document: the line-up, box scores and result."""

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.games import lol
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.ingest.reconciliation import box_score_total
from kingmaker.pipelines.ingest.sources.record import HEADER, Record, side, unix_seconds
from kingmaker.pipelines.match.model import Draft, LoggedEnd, Match, Player

from .messages import Info, Lane, Metadata, Participant, TeamResult

NAME = "riot"

_BOT_QUEUES = {7, 31, 32, 33, 800, 810, 820, 830, 840, 850, 870, 880, 890}
_TIERS = ("IRON", "BRONZE", "SILVER", "GOLD", "PLATINUM", "EMERALD", "DIAMOND", "MASTER", "GRANDMASTER", "CHALLENGER")
_ROLES = {"TOP": "top", "JUNGLE": "jungle", "MIDDLE": "middle", "BOTTOM": "bottom", "UTILITY": "support"}
_SMITE = 11
_OBJECTIVES = {
    "tower": "towers", "inhibitor": "inhibitor", "dragon": "dragon", "baron": "baron", "riftHerald": "herald",
    "horde": "horde", "atakhan": "atakhan",
}  # fmt: skip


def header_record(info: Info, metadata: Metadata, name: str) -> Record:
    v5 = not any(each.stats for each in info.participants)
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
    played = max(each.timePlayed or 0 for each in info.participants)
    if played and match.finished and info.gameEndTimestamp is None:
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
            for each in (teams.get(team) or TeamResult(teamId=0) for team in (0, 1))
        )
        if blue is not None and red is not None:
            match.totals[total] = blue, red
    if kills := box_score_total(match, "kills"):
        match.totals["kills"] = kills
    signature = signature_of([(each.kills or 0, each.deaths or 0) for each in match.players])
    return Record(match, HEADER, name, signature, realm=realm)


def _refusal(info: Info, metadata: Metadata) -> tuple[str, str] | None:
    if info.endOfGameResult not in (None, "GameComplete"):
        return "aborted", f"Riot marks the game {info.endOfGameResult}; nothing to do"
    if info.mapId != 11 or info.gameMode != "CLASSIC" or len(info.participants) != 10:
        found = f"{info.gameMode} on map {info.mapId} with {len(info.participants)} players"
        return "unsupported_mode", f"{found}; only ten-player games on Summoner's Rift are used"
    if info.queueId in _BOT_QUEUES or info.gameType == "TUTORIAL_GAME" or "BOT" in metadata.participants:
        return "unsupported_mode", "a game with bots; only games between people are used"
    return None


def _player(each: Participant) -> Player:
    stats, lane, tier = each.stats or each, each.timeline or Lane(), each.highestAchievedSeasonTier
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


def signature_of(score: list[tuple[int, int]]) -> str | None:
    """Everyone's kills and deaths, which a match and its timeline share. A handful of kills proves nothing."""
    return " ".join(f"{kills}/{deaths}" for kills, deaths in score) if sum(k for k, _ in score) >= 10 else None

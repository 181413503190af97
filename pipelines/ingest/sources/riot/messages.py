"""The fields of Riot's documents that are decoded, from match-v5 and from the API before it."""

from math import nan
from typing import Any

import msgspec

from kingmaker.pipelines.ingest.sources.record import Int, Message, Number


class Stats(Message):
    kills: Int | None = None
    deaths: Int | None = None
    assists: Int | None = None
    goldEarned: Number | None = None
    totalDamageDealtToChampions: Number | None = None
    totalDamageTaken: Number | None = None


class Lane(Message):
    lane: str | None = None
    role: str | None = None


class Participant(Stats, kw_only=True):
    participantId: Int
    teamId: int | None = None
    championId: int = 0
    championName: str | None = None
    teamPosition: str | None = None
    timePlayed: Int | None = None
    spell1Id: int | None = None
    spell2Id: int | None = None
    highestAchievedSeasonTier: str | None = None
    stats: Stats | None = None
    timeline: Lane | None = None


class Ban(Message):
    championId: int
    pickTurn: int = 0


class Count(Message):
    kills: Int


class TeamResult(Message):
    teamId: int
    win: Any = None
    bans: list[Ban] | None = None
    towerKills: Int | None = None
    inhibitorKills: Int | None = None
    dragonKills: Int | None = None
    baronKills: Int | None = None
    riftHeraldKills: Int | None = None
    objectives: dict[str, Count] = {}


class Point(Message):
    x: Number = nan
    y: Number = nan


class ParticipantFrame(Message):
    participantId: Int
    totalGold: Number = nan
    currentGold: Number = nan
    xp: Number = nan
    level: Number = nan
    minionsKilled: Number = nan
    jungleMinionsKilled: Number = 0
    position: Point | None = None


class FrameEvent(Message):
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


class TimelineFrame(Message):
    timestamp: Int
    participantFrames: dict[str, ParticipantFrame] | None = None
    events: list[FrameEvent] = []


class Info(Message):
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
    teams: list[TeamResult] = []
    participants: list[Participant] = []
    frames: list[TimelineFrame] | None = None


class Metadata(Message):
    matchId: str = ""
    participants: list[str | None] = []


class Response(Info):
    metadata: Metadata | None = None
    info: Info | None = None


DECODER = msgspec.json.Decoder(Response, strict=False)

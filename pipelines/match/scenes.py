"""Each hero's track through a match, and the scene it is in at every tick. A scene looks only backwards."""

from dataclasses import dataclass

import numpy as np

from kingmaker.pipelines.match.model import Array, Match, Player, Ticks
from kingmaker.pipelines.match.ticks import ATTACK, CRYSTAL, HERO, MINION, MONSTER, RECALL, SKILL4, TOWER

SCENES = ("push_turret", "combat", "lane_farm", "jungle_farm", "return", "navigation")

PUSH_TURRET, COMBAT, LANE_FARM, JUNGLE_FARM, RETURN, NAVIGATION = range(len(SCENES))
LOOK_BACK_MS = 2000


@dataclass
class Track:
    """One hero's ticks in time order. `rows` index the match's ticks; the codes are those of `match.ticks`."""

    player: Player
    rows: Array
    t_ms: Array
    alive: Array
    action: Array
    target: Array
    hit: Array  # the kind of unit hit at this tick, or -1
    scene: Array  # -1 while dead, or while no action has been recorded


def tracks(match: Match) -> list[Track]:
    """The track of every player that has ticks, in order of unit."""
    if match.ticks is None:
        return []
    hero_rows = np.flatnonzero(match.ticks["kind"] == HERO)
    units = match.ticks["unit"][hero_rows]
    players = sorted(match.players, key=lambda player: player.unit)
    found = [_track(match.ticks, player, hero_rows[units == player.unit]) for player in players]
    found = [track for track in found if len(track.rows)]
    for track in found:
        _mark_scenes(track, found)
    return found


def observed_ticks(t_ms: Array, delay_ms: int) -> Array:
    """For each tick, the one that a player has seen by then: itself where ticks are further apart than the delay."""
    seen = np.searchsorted(t_ms, t_ms - delay_ms, "right") - 1
    sparse = np.flatnonzero(np.diff(t_ms) > delay_ms) + 1
    seen[sparse] = sparse
    return np.maximum.accumulate(np.maximum(seen, 0))


def _track(ticks: Ticks, player: Player, rows: Array) -> Track:
    action, target, kind = (
        ticks[name][rows] if name in ticks else np.full(len(rows), -1, np.int8)
        for name in ("action", "target", "target_kind")
    )
    hit = np.where((action >= ATTACK) & (action <= SKILL4), kind, np.int8(-1))
    scene = np.full(len(rows), NAVIGATION, np.int8)
    return Track(player, rows, ticks["t_ms"][rows], ticks["hp"][rows] > 0, action, target, hit, scene)


def _mark_scenes(track: Track, everyone: list[Track]) -> None:
    hits = np.flatnonzero(track.hit >= 0)
    times, kinds = track.t_ms[hits], track.hit[hits]
    on_enemy = kinds == HERO
    fights = []
    for other in everyone:
        if other.player.team == track.player.team:
            on_enemy &= track.target[hits] != other.player.unit
        else:
            fights.append(other.t_ms[(other.hit == HERO) & (other.target == track.player.unit)])
    track.scene[track.action == RECALL] = RETURN
    for scene, causes in (  # the last that holds wins
        (JUNGLE_FARM, times[kinds == MONSTER]),
        (LANE_FARM, times[kinds == MINION]),
        (COMBAT, np.sort(np.concatenate([times[on_enemy], *fights]))),
        (PUSH_TURRET, times[(kinds == TOWER) | (kinds == CRYSTAL)]),
    ):
        track.scene[_ticks_after(track.t_ms, causes)] = scene
    track.scene[~(track.alive & np.logical_or.accumulate(track.action >= 0))] = -1


def _ticks_after(t_ms: Array, causes: Array) -> Array:
    """The ticks whose look-back, which always reaches the tick before, holds one of the ascending `causes`."""
    first = np.searchsorted(t_ms, causes)
    next_tick = np.searchsorted(t_ms, causes, "right")
    end = np.maximum(np.searchsorted(t_ms, causes + LOOK_BACK_MS, "right"), np.minimum(next_tick + 1, len(t_ms)))
    first[1:] = np.maximum(first[1:], end[:-1])
    lengths = end - first
    return np.arange(lengths.sum()) + np.repeat(end - lengths.cumsum(), lengths)

"""What each hero of a match offers before sampling. The keep rates are fitted on these rows alone."""

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.box_scores import PUBLISHED, indicators
from kingmaker.pipelines.match.model import SIDES, Array, Match
from kingmaker.pipelines.match.scenes import COMBAT, PUSH_TURRET, SCENES, Track, tracks
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK, HERO
from kingmaker.pipelines.tables.matches import played_on
from kingmaker.pipelines.tables.samples.config import FilterConfig, SamplingConfig
from kingmaker.pipelines.tables.samples.labels import own_view

CLASSES = len(SCENES) * len(ACTIONS)  # a class is scene × len(ACTIONS) + action

CLASS_COUNTS = pa.schema(
    [
        *((name, pa.string()) for name in ("game", "mode", "match_id")),
        ("unit", pa.int32()),
        ("hero", pa.int32()),
        ("admitted", pa.bool_()),  # by the hero, rank, side and date filters
        ("performance", pa.float64()),
        ("play_ms", pa.int64()),
        ("counts", pa.list_(pa.int32())),  # ticks of each class
        ("eligible", pa.list_(pa.int32())),  # those of them inside their scene's region
        ("hero_attack_ticks", pa.list_(pa.int32())),  # those of them in an unbroken attack on a hero
        ("hero_attacks", pa.int32()),
        ("shortest_hero_attack", pa.int32()),  # in ticks
    ]
)
_EMPTY = CLASS_COUNTS.empty_table()


class HeroTicks:
    """The ticks of one hero that could become samples: alive, with a known action."""

    def __init__(self, match: Match, track: Track, performance: float, config: SamplingConfig) -> None:
        self.track = track
        self.performance = performance
        self.admitted = _admitted(match, track, config.filter)
        self.ticks = np.flatnonzero((track.scene >= 0) & (track.action >= 0))
        scene, action = track.scene[self.ticks], track.action[self.ticks]
        self.classes = scene * np.int8(len(ACTIONS)) + action
        self.eligible = self._inside_regions(match, scene, config)
        fighting = self.eligible & (action == ATTACK) & ((scene == COMBAT) | (scene == PUSH_TURRET))
        attacks = np.flatnonzero(fighting)
        # Indexes into `ticks`; then, for each unbroken attack, how many of them it has.
        self.hero_attack_ticks = attacks[track.hit[self.ticks[attacks]] == HERO]
        self.hero_attack_lengths = _attack_lengths(track, self.ticks[self.hero_attack_ticks], config)

    def _inside_regions(self, match: Match, scene: Array, config: SamplingConfig) -> Array:
        assert match.ticks is not None
        game, inside = GAMES[match.game].in_mode(match.mode), np.ones(len(self.ticks), bool)
        for name, (left, bottom, right, top) in config.mix_of(self.track.player.hero).regions.items():
            chosen = scene == SCENES.index(name)
            rows = self.track.rows[self.ticks[chosen]]
            at = own_view(game, self.track.player.team, match.ticks["x"][rows], match.ticks["y"][rows])
            inside[chosen] = (left <= at.real) & (at.real <= right) & (bottom <= at.imag) & (at.imag <= top)
        return inside


def hero_ticks(match: Match, config: SamplingConfig) -> list[HeroTicks]:
    if match.ticks is None or "action" not in match.ticks:
        return []
    scores = dict(zip((player.unit for player in match.players), _performances(match, config.filter), strict=True))
    found = (HeroTicks(match, track, scores[track.player.unit], config) for track in tracks(match))
    return [pool for pool in found if len(pool.ticks)]


def count_classes(match: Match, config: SamplingConfig) -> pa.Table:
    """A row for each hero that can give samples."""
    rows = [
        {
            "game": match.game,
            "mode": match.mode,
            "match_id": match.match_id,
            "unit": pool.track.player.unit,
            "hero": pool.track.player.hero,
            "admitted": pool.admitted,
            "performance": None if np.isnan(pool.performance) else pool.performance,
            "play_ms": _play_ms(pool),
            "counts": np.bincount(pool.classes, minlength=CLASSES),
            "eligible": np.bincount(pool.classes[pool.eligible], minlength=CLASSES),
            "hero_attack_ticks": np.bincount(pool.classes[pool.hero_attack_ticks], minlength=CLASSES),
            "hero_attacks": len(pool.hero_attack_lengths),
            "shortest_hero_attack": min(pool.hero_attack_lengths.tolist(), default=None),
        }
        for pool in hero_ticks(match, config)
    ]
    return pa.Table.from_pylist(rows, CLASS_COUNTS) if rows else _EMPTY


def counts_matrix(column: pa.ChunkedArray) -> Array:
    """A column of counts as [rows, classes]."""
    return column.combine_chunks().flatten().to_numpy().reshape(-1, CLASSES)


def counts_before(rows: pa.Table) -> dict[tuple[str, str], int]:
    """Ticks by scene and action, before any filter or sampling."""
    totals = counts_matrix(rows["counts"]).sum(0, np.int64).reshape(len(SCENES), len(ACTIONS))
    return {(SCENES[scene], ACTIONS[action]): int(totals[scene, action]) for scene, action in np.argwhere(totals)}


def _play_ms(pool: HeroTicks) -> int:
    """Ticks times their usual spacing, so that a gap in the recording is not counted as play."""
    gaps = np.diff(pool.track.t_ms[:1000])
    return int(np.median(gaps) * len(pool.ticks)) if len(gaps) else 0


def _attack_lengths(track: Track, ticks: Array, config: SamplingConfig) -> Array:
    if not len(ticks):
        return ticks
    close = (np.diff(track.t_ms[ticks]) <= config.labels.unbroken_gap_ms) | (np.diff(ticks) == 1)
    no_other_attack = np.diff(np.searchsorted(np.flatnonzero(track.action == ATTACK), ticks)) == 1
    unbroken = close & no_other_attack & (np.diff(track.target[ticks]) == 0)
    return np.diff(np.flatnonzero(np.concatenate([[True], ~unbroken, [True]])))


def _admitted(match: Match, track: Track, wanted: FilterConfig) -> bool:
    player, day = track.player, played_on(match)
    return (
        (wanted.heroes is None or player.hero in wanted.heroes)
        and (wanted.min_rank is None or (player.rank is not None and player.rank >= wanted.min_rank))
        and (wanted.side is None or wanted.side == SIDES[player.team])
        and (wanted.since is None or (day is not None and day >= wanted.since))
        and (wanted.until is None or (day is not None and day <= wanted.until))
    )


def _performances(match: Match, config: FilterConfig) -> list[float]:
    """Each player's score for the performance filter; NaN where there is nothing to go by."""
    box = indicators([match])
    if config.performance == "kda":
        return ((box[:, 0] + box[:, 2]) / np.maximum(box[:, 1], 1)).tolist()
    intercept, *weights = config.weights or PUBLISHED
    formula = (intercept + (box * weights).sum(1)).tolist()
    return [each if p.rating is None else p.rating for p, each in zip(match.players, formula, strict=True)]

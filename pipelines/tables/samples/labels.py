"""What a hero went on to do: its intents and its action's argument. Every label is -1 where it is unknown.

Places and directions are in the hero's own view, in which red is mirrored onto blue.
"""

import numpy as np

from kingmaker.pipelines.games.game import Game
from kingmaker.pipelines.match.model import RED, Array, Ticks
from kingmaker.pipelines.match.scenes import COMBAT, Track
from kingmaker.pipelines.match.ticks import AIM_KINDS, ATTACK, CRYSTAL, MOVE, PROJECTILE, TOWER
from kingmaker.pipelines.tables.samples.config import LabelConfig
from kingmaker.pipelines.tables.samples.layout import AIM_CELLS, DIRECTIONS, GLOBAL_CELLS, LOCAL_CELLS

# A step longer than a dash plus a sprint is a teleport. Both are shares of the map's side.
DASH = 0.05
SPRINT_PER_MS = 0.06 / 1000


def own_view(game: Game, team: int, x: Array, y: Array) -> Array:
    """Places as complex numbers, x + iy."""
    x, y = x.astype(np.float64), y.astype(np.float64)
    if team == RED:
        x, y = game.mirror(x, y)
    places = np.empty(x.shape, complex)
    places.real, places.imag = x, y
    return places


def cell(offset: Array, side: float, cells: int) -> Array:
    """The cell of each offset from the centre of a square, clamped to it."""
    column, row = (np.clip(np.floor((axis / side + 0.5) * cells), 0, cells - 1) for axis in (offset.real, offset.imag))
    return np.where(np.isnan(offset), -1, row * cells + column).astype(np.int16)


def direction(step: Array) -> Array:
    turns = np.floor(np.angle(step) / (2 * np.pi) * DIRECTIONS + 0.5) % DIRECTIONS
    return np.where(np.abs(step) > 0, turns, -1).astype(np.int16)


def labels(ticks: Ticks, track: Track, kept: Array, game: Game, config: LabelConfig) -> dict[str, Array]:
    """The labels of the ticks `kept`, which index the track."""
    path = _Path(ticks, track, game)
    hits = np.flatnonzero(track.hit >= 0)
    action, here = track.action[kept], path.places[kept]
    kind = ticks["target_kind"][track.rows[kept]] if "target_kind" in ticks else np.full(len(kept), -1)
    horizon = np.where(track.scene[kept] == COMBAT, config.combat_move_ms, config.move_ms)
    aim, aim_kind = _aims(ticks, track, kept, game)
    aim = np.where(action >= ATTACK, aim - here, np.nan)
    return {
        "move_direction": np.where(action == MOVE, direction(path.step(kept, horizon)), -1),
        "global_intent": _global_intent(path, kept, hits, game, config),
        "local_intent": _local_intent(path, kept, hits, game),
        "target_kind": np.where((action < ATTACK) | (kind == PROJECTILE), -1, np.where(kind == CRYSTAL, TOWER, kind)),
        "aim_direction": np.where(aim_kind == AIM_KINDS.index("position"), -1, direction(aim)),
        "aim_position": np.where(aim_kind == AIM_KINDS.index("direction"), -1, cell(aim, game.view, AIM_CELLS)),
    }


class _Path:
    """Where a hero stood, and the deaths and teleports that cut its way."""

    def __init__(self, ticks: Ticks, track: Track, game: Game) -> None:
        self.t_ms = track.t_ms
        self.places = own_view(game, track.player.team, ticks["x"][track.rows], ticks["y"][track.rows])
        self.dead = np.flatnonzero(~track.alive)
        steps = np.diff(self.places)
        lengths = steps.real**2 + steps.imag**2
        long = np.flatnonzero(lengths > (DASH * game.side) ** 2)
        reach = game.side * (DASH + SPRINT_PER_MS * (self.t_ms[long + 1] - self.t_ms[long]))
        self.arrivals = long[lengths[long] > reach**2] + 1

    def survives(self, first: Array, last: Array) -> Array:
        return np.searchsorted(self.dead, first, "right") == np.searchsorted(self.dead, last, "right")

    def walks(self, first: Array, last: Array) -> Array:
        return np.searchsorted(self.arrivals, first, "right") == np.searchsorted(self.arrivals, last, "right")

    def reached(self, t_ms: Array) -> Array:
        """The first tick at or after each time, or the last tick."""
        return np.minimum(np.searchsorted(self.t_ms, np.ceil(t_ms).astype(self.t_ms.dtype)), len(self.t_ms) - 1)

    def at(self, t_ms: Array) -> Array:
        """Interpolated, except across a teleport, where the hero never stood in between."""
        after = self.reached(t_ms)
        before = np.maximum(after - 1, 0)
        share = (t_ms - self.t_ms[before]) / np.maximum(self.t_ms[after] - self.t_ms[before], 1)
        share = np.where(self.walks(before, after), share, np.floor(share))
        return self.places[before] + share * (self.places[after] - self.places[before])

    def step(self, start: Array, horizon_ms: Array) -> Array:
        """The displacement over the horizon; NaN across a death, a teleport or the end."""
        end_ms = self.t_ms[start] + np.maximum(horizon_ms, 1)
        end = self.reached(end_ms)
        known = (end_ms <= self.t_ms[-1]) & self.survives(start, end) & self.walks(start, end)
        return np.where(known, self.at(end_ms) - self.places[start], np.nan)

    def following(self, start: Array, ticks: Array) -> tuple[Array, Array]:
        """The first of `ticks` after each start, and whether the hero lives to see it."""
        found = np.append(ticks, 0)[np.searchsorted(ticks, start, "right")]
        return found, (found > start) & self.survives(start, found)


def _global_intent(path: _Path, kept: Array, hits: Array, game: Game, config: LabelConfig) -> Array:
    close = (np.diff(path.t_ms[hits]) <= config.sustained_gap_ms) | (np.diff(hits) == 1)
    broken = ~(close & path.survives(hits[:-1], hits[1:]))
    first, last = np.append(hits[:1], hits[1:][broken]), np.append(hits[:-1][broken], hits[-1:])
    goal, known = path.following(kept, first[path.t_ms[last] - path.t_ms[first] >= config.sustained_span_ms])
    centre = (game.low + game.high) / 2 * (1 + 1j)
    return np.where(known, cell(path.places[goal] - centre, game.side, GLOBAL_CELLS), -1)


def _local_intent(path: _Path, kept: Array, hits: Array, game: Game) -> Array:
    hit, known = path.following(kept, hits)
    halfway = path.at((path.t_ms[kept] + path.t_ms[hit]) / 2)
    return np.where(known, cell(halfway - path.places[kept], game.view, LOCAL_CELLS), -1)


def _aims(ticks: Ticks, track: Track, kept: Array, game: Game) -> tuple[Array, Array]:
    rows = track.rows[kept]
    x, y, kind = (
        ticks[name][rows] if name in ticks else np.full(len(rows), np.nan) for name in ("aim_x", "aim_y", "aim_kind")
    )
    return own_view(game, track.player.team, x, y), kind

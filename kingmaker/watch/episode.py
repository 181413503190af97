"""The frames of a running Kaiwu episode, at a cost that does not grow with its length.

A frame's scenes need the half minute before it. All else in it needs only each hero's last tick before each frame, and
the ticks around each event. So old ticks are thinned to those, and old frames keep the scenes that they had.
"""

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.match import contract
from kingmaker.pipelines.match.model import Array, Match, Ticks
from kingmaker.pipelines.match.ticks import CRYSTAL, HERO, TOWER
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.frames.grid import FRAME_MS

MARGIN_MS = 15_000  # kept whole before the newest frame: more than a recall and a scene's look-back together
_SCENE_COLUMNS = {
    *schemas.slot_columns("scene"),
    *(name for scene in schemas.SCENES for name in schemas.side_columns(f"share_{scene}")),
}


class Episode:
    """Takes the Kaiwu reader's pieces, whose ticks are still packed: the heroes' under names that begin `hero_`."""

    def __init__(self) -> None:
        self.key = object()  # names the match while its id can still change
        self.finished = False
        self._new: list[Match] = []
        self._all: list[Match] = []  # looked at again only for a step that comes late, and at the end
        self._thinned: list[Match] = []
        self._frames = schemas.FRAMES.empty_table()
        self._used_ms = -1  # the last tick that the frames so far depend on
        self._standing = -1
        self._acting: set[int] = set()
        self._due = self._stale = False

    def add(self, piece: Match) -> None:
        packed = piece.ticks
        assert packed is not None
        times = packed["hero_t_ms"]
        if not len(times):
            return
        self._new.append(piece)
        first_ms, last_ms = int(times.min()), int(times.max())
        # A side's first command turns its earlier ticks from unrecorded to idle.
        acting = self._acting.union(np.unique(packed["hero_team"][packed["hero_action"] >= 0]).tolist())
        standing = np.count_nonzero(_is_building(packed) & (packed["hp"] > 0) & (packed["t_ms"] == last_ms))
        self._stale |= first_ms <= self._used_ms or acting != self._acting or piece.finished or self.finished
        self._due |= self._stale or standing != self._standing or last_ms > len(self._frames) * FRAME_MS
        self._acting, self._standing = acting, int(standing)

    def refresh(self) -> tuple[Match, pa.Table] | None:
        """The match and its frames, if they may have changed. A frame waits for the tick with its actions."""
        if not self._due:
            return None
        self._all.append(_packed(self._new))
        stale, self._new, self._due, self._stale = self._stale, [], False, False
        piece = _packed(self._all if stale else [*self._thinned, self._all[-1]])
        match = contract.checked(kaiwu.join([piece]))
        if match.finished and not stale:
            stale, piece = True, _packed(self._all)
            match = contract.checked(kaiwu.join([piece]))
        assert match.ticks is not None
        match.match_id = self.name(match.match_id)
        times, table = np.unique(match.ticks["t_ms"]), frames([match])
        table = table.slice(0, -(-int(times[-1]) // FRAME_MS))
        self._frames = table if stale else _with_scenes_of(self._frames, table)
        newest_ms = (len(table) - 1) * FRAME_MS
        self._used_ms = int(times[np.searchsorted(times[:-1], newest_ms, "right")])
        self._thinned, self.finished = [_thinned(piece, match, times, newest_ms - MARGIN_MS)], match.finished
        return (replace(match, ticks=None), self._frames) if len(times) > 1 and len(table) else None

    def name(self, given: str) -> str:
        """The match's id, from the one that its newest piece was given."""
        return given


def _is_building(packed: Ticks) -> Array:
    return (packed["kind"] == TOWER) | (packed["kind"] == CRYSTAL)


def _packed(pieces: list[Match]) -> Match:
    """One piece that holds them all, under the newest id."""
    columns = [piece.ticks for piece in pieces if piece.ticks]
    return replace(
        pieces[-1],
        ticks={name: np.concatenate([each[name] for each in columns]) for name in columns[0]},
        events=list({(event.t_ms, event.team): event for piece in pieces for event in piece.events}.values()),
        winner=next((piece.winner for piece in pieces if piece.winner is not None), None),
        finished=any(piece.finished for piece in pieces),
    )


def _thinned(piece: Match, match: Match, times: Array, before_ms: int) -> Match:
    packed, rows = piece.ticks, match.ticks
    assert packed is not None and rows is not None
    at_events = np.searchsorted(times, [event.t_ms for event in match.events]).clip(1, len(times) - 1)
    kept = [times[at_events], times[at_events - 1]]
    moments = np.append(np.arange(0, before_ms, FRAME_MS), (-1, before_ms))
    heroes = np.flatnonzero(rows["kind"] == HERO)
    for player in match.players:
        index = heroes[rows["unit"][heroes] == player.unit]
        for own in (rows["t_ms"][index], rows["t_ms"][index[rows["seen"][index] > 0]]):
            kept.append(own[(np.searchsorted(own, moments, "right") - 1).clip(0)] if len(own) else own)
        kept.append(packed["hero_t_ms"][(packed["hero_unit"] == player.unit) & (packed["hero_action"] >= 0)][:1])
    wanted = np.concatenate(kept)
    of_heroes = (packed["hero_t_ms"] >= before_ms) | np.isin(packed["hero_t_ms"], wanted)
    of_others = (packed["t_ms"] >= before_ms) | (np.isin(packed["t_ms"], wanted) & _is_building(packed))
    columns = {name: values[of_heroes if name.startswith("hero_") else of_others] for name, values in packed.items()}
    return replace(piece, ticks=columns)


def _with_scenes_of(earlier: pa.Table, table: pa.Table) -> pa.Table:
    columns = [
        pa.concat_arrays([*earlier[name].chunks, *column.slice(len(earlier)).chunks])
        if name in _SCENE_COLUMNS
        else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)

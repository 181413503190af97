"""Each match's timeline, as its files grow."""

import functools
import time
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
from msgspec.structs import replace

from kingmaker.analysis.timeline import STALE_S, Timeline
from kingmaker.api.inputs import Given, model_for
from kingmaker.pipelines.base.errors import KingmakerError, Rejected
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.frames import frames
from kingmaker.watch.episode import Episode
from kingmaker.watch.episodes import Episodes
from kingmaker.watch.files import Files
from kingmaker.watch.polls import CALLED_OFF, Polls, called_off


class Update(NamedTuple):
    timeline: Timeline
    rows: list[int]  # of its frames: those that are new, or that a late poll has changed
    ended: bool  # just now


class OnAir(NamedTuple):
    timeline: Timeline
    age_s: float  # of a running match's figures; 0 before it starts and once it has ended


class Feed:
    """It keeps nothing on disk: after a restart it reads the same files, and so comes to the same figures."""

    def __init__(
        self,
        locations: Sequence[str],
        model: Given = None,
        leave_out: str | None = None,
        tables: TableConfig = NO_SETTINGS,
        once: bool = False,
    ) -> None:
        self.timelines: dict[Hashable, Timeline] = {}
        self.looks = 0  # those finished
        self._keys: dict[str, Hashable] = {}  # by every id that a match has had
        self._ranks: dict[Hashable, tuple[int, int, bool, int]] = {}  # the highest is on air
        self._moved_at: dict[Hashable, float] = {}
        self._written_at: dict[Hashable, float] = {}
        self._files, self._polls, self._episodes = Files(locations, leave_out, tables, once), Polls(), Episodes()
        self._model = functools.cache(functools.partial(model_for, "joint", model))
        self._unmodelled: dict[tuple[str, str], KingmakerError] = {}
        self._told: set[tuple[str, str]] = set()

    def on_air(self, match_id: str | None = None) -> OnAir | None:
        """The match that began last, unless one is named."""
        latest = max(list(self.timelines), key=self._ranks.__getitem__, default=None)
        key = self._keys.get(match_id) if match_id else latest
        if (timeline := self.timelines.get(key)) is None:
            return None
        running = timeline.started and not timeline.match.finished
        return OnAir(timeline, running * (time.time() - self._moved_at[key] + float(timeline.stale_s[-1])))

    @property
    def ended(self) -> bool:
        """Whether the match on air has."""
        return bool((last := self.on_air()) and last.timeline.match.finished)

    def predictions(self) -> pa.Table:
        tables = {timeline.match.match_id: timeline.predictions for timeline in self.timelines.values()}
        return pa.concat_tables(tables.values(), promote_options="default")

    def updates(self) -> Iterator[Update]:
        """Takes one look at the files."""
        touched: dict[Episode, str] = {}
        for arrival in self._files.arrivals():
            path, found, running, written_at = arrival
            if isinstance(found, Rejected):
                self._tell(path, found.reason, found.detail)
            elif found.match.source != kaiwu.NAME:
                if found.notice:
                    self._tell(path, "unused_columns", found.notice)
                self._polls.add(path, replace(found, notice=None))
                self._written_at[found.match.game, found.match.match_id] = written_at
            elif episode := self._episodes.add(arrival, found):
                touched[episode], self._written_at[episode.key] = path, written_at
                if found.match.match_id and not running:
                    yield from self._refreshed(touched)
        yield from self._refreshed(touched)
        matches, rejects = self._polls.changed()
        for reject in rejects:
            self._tell(reject.path, reject.reason, reject.detail)
        for match in matches:
            yield from self._update((match.game, match.match_id), match, frames([match]))
        for (game, mode), error in self._unmodelled.items():
            if not self.timelines:
                raise error
            self._tell(f"{game} {mode} matches", "no_model", str(error))
        self.looks += 1

    def _refreshed(self, touched: dict[Episode, str]) -> Iterator[Update]:
        for episode, path in touched.items():
            try:
                if fresh := episode.refresh():
                    yield from self._update(episode.key, *fresh)
            except Rejected as error:
                self._tell(path, error.reason, error.detail)
                if error.reason in CALLED_OFF and (last := self.timelines.get(episode.key)):
                    yield from self._update(episode.key, called_off(last.match), last.frames)
        touched.clear()
        self._episodes.let_go()

    def _update(self, key: Hashable, match: Match, table: pa.Table) -> Iterator[Update]:
        try:
            model = self._model(match.game, match.mode)
        except KingmakerError as error:  # one stray file of another game must not end a broadcast
            self._unmodelled[match.game, match.mode] = error
            return
        before, timeline = self.timelines.get(key), Timeline(match, model, table, model.predict(table))
        rows = _changed(before, timeline)
        ended = match.finished and not (before and before.match.finished)
        moved = rows or ended or before is None or timeline.now_s > before.now_s
        if before and not moved and (timeline.now_s < before.now_s or before.match.finished > match.finished):
            return  # a late copy of what is already known
        if moved:
            # Files that were there from the start are as old as their stamps. Later stamps may be another clock's.
            written_at = max(self._written_at.get(name, 0) for name in (key, (match.game, "")))
            self._moved_at[key] = time.time() if self.looks else min(written_at, time.time())
        if before is None:
            # With no time to go by, a later arrival is the later match; of those found together, one that is running.
            started_at = match.started_at or max((rank[0] for rank in self._ranks.values()), default=0)
            running = not match.finished and time.time() - self._moved_at[key] < STALE_S
            self._ranks[key] = started_at, self.looks, running, len(self._ranks)
        self._keys[match.match_id], self.timelines[key] = key, timeline
        if rows or ended:
            yield Update(timeline, rows, ended)

    def _tell(self, path: str, reason: str, detail: str) -> None:
        if (path, reason) not in self._told:
            self._told.add((path, reason))
            notice(f"Passed over {path}: {reason}: {detail}")


def _changed(before: Timeline | None, timeline: Timeline) -> list[int]:
    if before is None or before.match.match_id != timeline.match.match_id:
        return list(range(len(timeline.frames)))
    # Float32 sums differ in their last bits with the number of rows.
    shared = min(len(before.chance), len(timeline.chance))
    revised = abs(before.chance[:shared] - timeline.chance[:shared]) > 1e-6
    return [*revised.nonzero()[0].tolist(), *range(len(before.frames), len(timeline.frames))]

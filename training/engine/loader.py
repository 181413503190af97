"""Shuffled batches from Parquet, in bounded memory.

An epoch lays the pieces end to end in a random order and cuts them into windows, and each window into lanes. A worker
reads only its own lanes, and every step takes rows from all of them. So a step holds the same rows on 1, 2, 4 or 8
workers, all workers run the same number of steps, and the step number alone is the position to resume from.
"""

import itertools
import math
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import torch

from kingmaker.training.engine.model import Batch

# NumPy or Arrow arrays of one length. Arrow's suit lists of varying length.
Columns = dict[str, Any]
Item = TypeVar("Item")

LANES = 8
LANE_ROWS = 8192
CACHE_BYTES = 512 * 2**20  # of decoded pieces in each worker, so that a small data set is decoded once


def tensors(columns: Columns) -> Batch:
    return {name: torch.from_numpy(values) for name, values in columns.items()}


class Piece(NamedTuple):
    """Rows that are decoded together."""

    rows: int
    read: Callable[[], Columns]


class StepBatch(NamedTuple):
    """A worker that has no row of a step gets a filler, with `real` False, so that it still joins the others."""

    batch: Batch
    real: bool


@dataclass(frozen=True)
class Stream:
    """`collate` turns a step's rows into tensors. `breadth` multiplies the rows that are shuffled together."""

    pieces: Sequence[Piece]
    collate: Callable[[Columns], Batch] = tensors
    breadth: int = 1

    @classmethod
    def from_parquet(
        cls,
        dataset: ds.Dataset,
        columns: Sequence[str],
        decode: Callable[[pa.Table], Columns],
        keep: ds.Expression | None = None,
        collate: Callable[[Columns], Batch] = tensors,
        whole_files: bool = False,
    ) -> "Stream":
        """A piece for each row group, or each file. `decode` gets the rows that pass `keep`, and returns as many."""
        fragments = list(dataset.get_fragments(keep))
        if not whole_files:
            fragments = [group for fragment in fragments for group in fragment.split_by_row_group()]
        scans = [_Scan(fragment, dataset.schema, list(columns), keep) for fragment in fragments]
        with ThreadPoolExecutor() as pool:
            counts = list(pool.map(_Scan.count_rows, scans))
        pieces = [Piece(rows, partial(scan.read, decode)) for rows, scan in zip(counts, scans, strict=True) if rows]
        return cls(pieces, collate)

    @classmethod
    def from_columns(cls, columns: Columns, collate: Callable[[Columns], Batch] = tensors) -> "Stream":
        rows = len(next(iter(columns.values())))
        return cls([Piece(rows, columns.copy)] if rows else [], collate)

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        """Every row once, as stored."""
        for piece in self.pieces:
            columns = piece.read()
            for start in range(0, piece.rows, batch_size):
                yield self.collate(_take(columns, np.arange(start, min(start + batch_size, piece.rows))))


class Loader:
    """One worker's share of a stream's steps. `batch_size` counts the rows of all workers.

    With `helpers`, that many threads decode pieces and collate steps ahead of their use, as a GPU needs.
    """

    def __init__(
        self, stream: Stream, batch_size: int, seed: int, rank: int = 0, workers: int = 1, helpers: int = 0
    ) -> None:
        self.stream, self.batch_size, self.seed, self.helpers = stream, batch_size, seed, helpers
        self.rows = stream.rows
        self.epoch_steps = math.ceil(self.rows / batch_size)
        share = math.ceil(LANES / workers)
        self.lanes = share * workers
        self.own_lanes = range(rank * share, (rank + 1) * share)
        self.window_steps = max(1, self.lanes * LANE_ROWS * stream.breadth // batch_size)
        # It takes in the remainder, which alone would end the epoch on a few matches.
        self.last_window = max(self.rows // batch_size // self.window_steps - 1, 0)
        self._cache: OrderedDict[int, Columns] = OrderedDict()
        self._cache_lock = threading.Lock()

    def steps(self, start: int, stop: int) -> Iterator[StepBatch]:
        """The steps numbered from `start` to just before `stop`, counting on through the epochs."""
        jobs = ((window, rows) for window, chosen in _ahead(self._windows(start, stop)) for rows in chosen)
        return _mapped(self._step, jobs, self.helpers)

    def _step(self, window: Columns, rows: Any) -> StepBatch:
        return StepBatch(
            self.stream.collate(_take(window, rows if len(rows) else np.zeros(1, np.int64))), len(rows) > 0
        )

    def _windows(self, start: int, stop: int) -> Iterator[tuple[Columns, list[Any]]]:
        while start < stop:
            epoch, step = divmod(start, self.epoch_steps)
            number = min(step // self.window_steps, self.last_window)
            skipped = step - number * self.window_steps
            window, steps = self._window(epoch, number)
            chosen = steps[skipped : skipped + stop - start]
            yield window, chosen
            start += len(chosen)

    def _window(self, epoch: int, number: int) -> tuple[Columns, list[Any]]:
        """This worker's rows of a window, and which of them each step takes."""
        first = number * self.window_steps * self.batch_size
        size = self.rows - first if number == self.last_window else self.window_steps * self.batch_size
        steps = math.ceil(size / self.batch_size)
        edges = [lane * size // self.lanes for lane in range(self.own_lanes.start, self.own_lanes.stop + 1)]
        step_of = np.concatenate(
            [
                self._random(1, epoch, number, lane).permutation(np.arange(low, high) % steps)
                for lane, (low, high) in zip(self.own_lanes, itertools.pairwise(edges), strict=True)
            ]
        )
        ends = np.cumsum(np.bincount(step_of, minlength=steps))
        window = self._span(epoch, first + edges[0], first + max(edges[-1], edges[0] + 1))
        return window, np.split(np.argsort(step_of, kind="stable"), ends[:-1])

    def _span(self, epoch: int, low: int, high: int) -> Columns:
        order = self._random(2, epoch).permutation(len(self.stream.pieces))
        starts = np.cumsum([0, *(self.stream.pieces[index].rows for index in order)])

        def part(index: int, start: int) -> Columns:
            rows = self._random(3, epoch, index).permutation(self.stream.pieces[index].rows)
            return _take(self._decoded(index), rows[max(low - start, 0) : high - start])

        places = range(np.searchsorted(starts, low, "right") - 1, np.searchsorted(starts, high))
        parts = list(_mapped(part, ((int(order[place]), starts[place]) for place in places), self.helpers))
        return {name: _join([part[name] for part in parts]) for name in parts[0]}

    def _decoded(self, index: int) -> Columns:
        columns = self._cache.get(index) or self.stream.pieces[index].read()
        with self._cache_lock:
            self._cache.pop(index, None)
            while sum(values.nbytes for cached in self._cache.values() for values in cached.values()) > CACHE_BYTES:
                self._cache.popitem(last=False)
            self._cache[index] = columns
        return columns

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


class _Scan(NamedTuple):
    fragment: ds.Fragment
    schema: pa.Schema
    columns: list[str]
    keep: ds.Expression | None

    def count_rows(self) -> int:
        # Arrow's own count gives the whole file's rows for one row group, unless the filter names a stored column.
        return len(self.fragment.to_table(schema=self.schema, columns=[], filter=self.keep))

    def read(self, decode: Callable[[pa.Table], Columns]) -> Columns:
        return decode(
            self.fragment.to_table(schema=self.schema, columns=self.columns, filter=self.keep).combine_chunks()
        )


def _take(columns: Columns, rows: Any) -> Columns:
    return {
        name: values.take(rows, axis=0) if isinstance(values, np.ndarray) else values.take(rows)
        for name, values in columns.items()
    }


def _join(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def _mapped(make: Callable[..., Item], jobs: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Item]:
    """In order, with each thread one job ahead. With no threads, each is made when it is asked for."""
    if not threads:
        yield from itertools.starmap(make, jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        coming: deque[Any] = deque()
        for job in jobs:
            coming.append(pool.submit(make, *job))
            if len(coming) > threads:
                yield coming.popleft().result()
        yield from (each.result() for each in coming)


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """`items`, each made in a thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

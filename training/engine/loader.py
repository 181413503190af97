"""Shuffled batches from Parquet, in bounded memory.

An epoch lays the pieces end to end in a random order and cuts them into windows, and each window into lanes. A worker
reads only its own lanes, and every step takes rows from all of them. So a step holds the same rows on 1, 2, 4 or 8
workers, all workers run the same number of steps, and the step number alone is the position to resume from.
"""

import itertools
import math
from collections import deque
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
from kingmaker.training.engine.row_groups import RowGroup, row_groups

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
        return cls.from_row_groups(row_groups(dataset, keep, whole_files), columns, decode, collate)

    @classmethod
    def from_row_groups(
        cls,
        groups: Sequence[RowGroup],
        columns: Sequence[str],
        decode: Callable[[pa.Table], Columns],
        collate: Callable[[Columns], Batch] = tensors,
    ) -> "Stream":
        return cls([Piece(group.rows, partial(_read, group, columns, decode)) for group in groups], collate)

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

    With `helpers`, that many threads decode pieces and collate steps ahead of their use, as a GPU needs. With `pin`,
    a GPU's index, they also put them in page-locked memory, from which it copies without making the host wait.
    """

    def __init__(
        self,
        stream: Stream,
        batch_size: int,
        seed: int,
        rank: int = 0,
        workers: int = 1,
        helpers: int = 0,
        pin: int | None = None,
    ) -> None:
        self.stream, self.batch_size, self.seed, self.helpers = stream, batch_size, seed, helpers
        self.rows, self.pin = stream.rows, pin
        self.epoch_steps = math.ceil(self.rows / batch_size)
        share = math.ceil(LANES / workers)
        self.lanes = share * workers
        self.own_lanes = range(rank * share, (rank + 1) * share)
        self.window_steps = max(1, self.lanes * LANE_ROWS * stream.breadth // batch_size)
        # It takes in the remainder, which alone would end the epoch on a few matches.
        self.last_window = max(self.rows // batch_size // self.window_steps - 1, 0)
        self._sizes = np.array([piece.rows for piece in stream.pieces], np.int64)
        self._cache: dict[int, Columns] = {}

    def steps(self, start: int, stop: int) -> Iterator[StepBatch]:
        """The steps numbered from `start` to just before `stop`, counting on through the epochs."""
        jobs = ((window, rows) for window, chosen in _ahead(self._windows(start, stop)) for rows in chosen)
        return _mapped(self._step, jobs, self.helpers)

    def _step(self, window: Columns, rows: Any) -> StepBatch:
        batch = self.stream.collate(_take(window, rows if len(rows) else np.zeros(1, np.int64)))
        if self.pin is not None:
            with torch.cuda.device(self.pin):  # a new thread's GPU is the first, whichever the worker has
                batch = {name: values.pin_memory() for name, values in batch.items()}
        return StepBatch(batch, len(rows) > 0)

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
        window, rows = self._span(epoch, first + edges[0], first + max(edges[-1], edges[0] + 1))
        return window, np.split(rows[np.argsort(step_of, kind="stable")], ends[:-1])

    def _span(self, epoch: int, low: int, high: int) -> tuple[Columns, Any]:
        """Some of the epoch's rows, and their shuffled order, which spares a shuffled copy."""
        order = self._random(2, epoch).permutation(len(self._sizes))
        starts = np.append(0, self._sizes[order].cumsum())

        def part(index: int, start: int) -> tuple[Columns, Any]:
            rows = self._random(3, epoch, index).permutation(self._sizes[index])[max(low - start, 0) : high - start]
            if len(rows) == self._sizes[index]:
                return self._decoded(index), rows + (start - low)
            return _take(self._decoded(index), rows), np.arange(len(rows)) + max(start - low, 0)

        places = range(np.searchsorted(starts, low, "right") - 1, np.searchsorted(starts, high))
        parts, rows = zip(*_mapped(part, ((int(order[at]), starts[at]) for at in places), self.helpers), strict=True)
        return {name: _join([part[name] for part in parts]) for name in parts[0]}, np.concatenate(rows)

    def _decoded(self, index: int) -> Columns:
        """A piece is kept if, at its size for a row, all of them would fit."""
        columns = self._cache.get(index) or self.stream.pieces[index].read()
        if sum(values.nbytes for values in columns.values()) * self.rows <= CACHE_BYTES * int(self._sizes[index]):
            self._cache[index] = columns
        return columns

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


def _read(group: RowGroup, columns: Sequence[str], decode: Callable[[pa.Table], Columns]) -> Columns:
    return decode(group.read(columns))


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

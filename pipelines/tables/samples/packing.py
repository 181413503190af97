"""Observations as Parquet columns: little-endian int16 rows in a binary value, without the trailing empty rows."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.ticks import Array
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import HEROES, ROW_WIDTHS, Observations

INPUTS = pa.schema([("line_up", pa.list_(pa.int32())), *((name, pa.binary()) for name in ROW_WIDTHS)])
_MOST_ROWS = {"heroes": HEROES, "nearby": len(layout.NEARBY), "own": 1, "units": layout.MAX_UNITS}


def pack(observations: Observations) -> dict[str, pa.Array]:
    n = len(observations.line_up)
    offsets = np.arange(n + 1, dtype=np.int32) * HEROES
    seated = observations.line_up >= 0
    return {
        "line_up": pa.ListArray.from_arrays(offsets, observations.line_up.ravel()),
        "heroes": _binary(observations.heroes, seated),
        "nearby": _binary(observations.nearby, observations.nearby[..., 0] != 0),
        "own": _binary(observations.own[:, None], seated[:, :1]),
        "units": _binary(observations.units, observations.units[..., 0] != 0),
    }


def unpack(columns: Mapping[str, pa.Array]) -> Observations:
    line_up = columns["line_up"]
    if line_up.null_count or line_up.flatten().null_count or (np.diff(line_up.offsets) != HEROES).any():
        raise KingmakerError(f"each line_up must list {HEROES} hero ids, with -1 for an empty seat")
    heroes, nearby, own, units = (_padded(name, columns[name]) for name in ROW_WIDTHS)
    return Observations(line_up.flatten().to_numpy().reshape(-1, HEROES).copy(), heroes, nearby, own[:, 0], units)


def _binary(rows: Array, used: Array) -> pa.Array:
    counts = (used * np.arange(1, used.shape[1] + 1, dtype=np.int16)).max(1, initial=0)
    offsets = np.append(0, np.cumsum(counts, dtype=np.int64) * rows.shape[2] * 2).astype(np.int32)
    data = _whole_rows(rows)[np.arange(used.shape[1]) < counts[:, None]]
    return pa.Array.from_buffers(pa.binary(), len(rows), [None, pa.py_buffer(offsets), pa.py_buffer(data.view("u1"))])


def _padded(name: str, column: pa.Array) -> Array:
    width, most = ROW_WIDTHS[name], _MOST_ROWS[name]
    _, offset_buffer, data = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(column) + 1, column.offset * 4)
    counts, rest = np.divmod(np.diff(offsets), width * 2)
    if rest.any() or (counts > most).any():
        raise KingmakerError(f"each value of {name} must be up to {most} rows of {width} 16-bit integers")
    length = counts.max(initial=len(layout.MARKS)) if name == "units" else most
    stored = np.frombuffer(data or b"", f"V{width * 2}", counts.sum(), offsets[0])
    if len(stored) == len(column) * length:
        return np.require(stored.view(np.int16).reshape(-1, length, width), requirements=("A", "W"))
    rows = np.zeros((len(column), length, width), np.int16)
    _whole_rows(rows)[np.arange(length) < counts[:, None]] = stored
    return rows


def _whole_rows(rows: Array) -> Array:
    """Each row as one element, which NumPy masks many times faster."""
    return rows.view(f"V{rows.shape[2] * 2}")[..., 0]

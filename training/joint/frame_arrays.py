"""A table of frames as arrays."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables import schemas


class FrameArrays:
    """Values are float32, with NaN for a null, for a value that is not finite and for a column that is absent."""

    def __init__(self, frames: pa.Table) -> None:
        self.frames = frames
        self._present = set(frames.column_names)
        self._blocks: dict[tuple[str, ...], Array] = {}

    def __len__(self) -> int:
        return int(self.frames.num_rows)

    def column(self, name: str) -> Array:
        """[frames]"""
        return self._block(name)[0]

    def text(self, name: str) -> pa.ChunkedArray:
        present = name in self._present and self.frames[name].null_count < len(self)
        return self.frames[name].cast(pa.string()) if present else pa.chunked_array([pa.nulls(len(self), pa.string())])

    def sides(self, field: str) -> Array:
        """[2, frames], blue first."""
        return self._block(*schemas.side_columns(field))

    def lead(self, field: str) -> Array:
        """[frames]: blue's value less red's, or else the lead as it was observed."""
        lead = np.subtract(*self.sides(field))
        observed = self.column(f"{field}_lead") if field in schemas.LEADS else self.other_leads.get(field)
        return lead if observed is None else np.where(np.isnan(lead), observed, lead)

    @cached_property
    def other_leads(self) -> dict[str, Array]:
        if "other_leads" not in self._present or self.frames["other_leads"].null_count == len(self):
            return {}
        entry = pa.struct([pa.field("key", pa.string(), False), ("value", pa.float32())])
        rows = self.frames["other_leads"].combine_chunks().cast(pa.list_(entry))
        names, values = rows.flatten().flatten()
        names = names.dictionary_encode()
        block = np.full((len(names.dictionary), len(self)), np.nan, np.float32)
        block[names.indices.to_numpy(), rows.value_parent_indices().to_numpy()] = values.to_numpy(zero_copy_only=False)
        return dict(zip(names.dictionary.to_pylist(), block, strict=True))

    def slots(self, field: str) -> Array:
        """[2, 5, frames]"""
        return self._block(*schemas.slot_columns(field)).reshape(2, 5, len(self))

    @cached_property
    def t_s(self) -> Array:
        t_s = self.frames["t_s"].to_numpy()
        return t_s if t_s.dtype.kind == "f" else t_s.astype(np.int64)

    @cached_property
    def heroes(self) -> Array:
        """Ids, int64 [2, 5, frames], with -1 in an empty slot."""
        ids = np.full((10, len(self)), -1, np.int64)
        for row, name in zip(ids, schemas.slot_columns("hero"), strict=True):
            if name in self._present:
                row[:] = pc.fill_null(self.frames[name].cast(pa.int64()), -1).to_numpy()
        return ids.reshape(2, 5, len(self))

    @cached_property
    def match_numbers(self) -> tuple[Array, list[str]]:
        """Each frame's match as a number, and the ids in order of first appearance."""
        encoded = self.frames["match_id"].cast(pa.string()).combine_chunks().dictionary_encode()
        return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()

    def window(self, length: int) -> Array:
        """The rows of each frame's last `length` frames, [frames, length], padded by repeating the newest."""
        number = self.match_numbers[0]
        order = np.lexsort((self.t_s, number))
        place = np.arange(len(self))
        oldest = np.maximum(place - length + 1, np.searchsorted(number[order], number[order]))
        rows = np.empty((len(self), length), np.int64)
        rows[order] = order[np.minimum(oldest[:, None] + np.arange(length), place[:, None])]
        return rows

    def _block(self, *names: str) -> Array:
        if names not in self._blocks:
            block = np.full((len(names), len(self)), np.nan, np.float32)
            for row, name in zip(block, names, strict=True):
                if name in self._present and self.frames[name].null_count < len(self):
                    row[:] = self.frames[name].to_numpy()
            block[np.isinf(block)] = np.nan
            self._blocks[names] = block
        return self._blocks[names]

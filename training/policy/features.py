"""Rows of the `samples` table as the policy's batches."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from kingmaker.pipelines.match.ticks import ACTIONS, Array
from kingmaker.pipelines.tables.samples import layout
from kingmaker.pipelines.tables.samples.layout import SCENES
from kingmaker.pipelines.tables.samples.packing import INPUTS, unpack
from kingmaker.training.engine.loader import Columns
from kingmaker.training.engine.model import Batch

# Each head, by its label's column, and how many classes it has.
HEADS = {
    "action": len(ACTIONS),
    "move_direction": layout.DIRECTIONS,
    "target_kind": len(layout.TARGET_KINDS),
    "target_slot": len(layout.CANDIDATE_KINDS),
    "aim_direction": layout.DIRECTIONS,
    "aim_position": layout.AIM_CELLS**2,
    "global_intent": layout.GLOBAL_CELLS**2,
    "local_intent": layout.LOCAL_CELLS**2,
}
# The labels that a level-2 head is told.
GIVEN = dict.fromkeys(("target_kind", "aim_direction", "aim_position"), ("action",)) | {
    "target_slot": ("action", "target_kind")
}
INTENTS = {"global_intent": layout.GLOBAL_CELLS, "local_intent": layout.LOCAL_CELLS}
LABELS = [*HEADS, "scene", "weight"]
COLUMNS = [*INPUTS.names, *LABELS]
_WORDS = {"action": ACTIONS, "target_kind": layout.TARGET_KINDS, "scene": SCENES}


def labels(table: pa.Table) -> dict[str, Array]:
    """Class numbers, with -1 for null, and the weights."""
    numbered = {name: pc.index_in(table[name], pa.array(words)) for name, words in _WORDS.items()}
    classes = {name: numbered.get(name, table[name]).fill_null(-1).to_numpy().astype(np.int64) for name in LABELS[:-1]}
    return classes | {"weight": table["weight"].to_numpy().copy()}


def decode(table: pa.Table) -> Columns:
    """The inputs stay packed until a step needs them, which takes a fraction of the memory."""
    return {name: _whole(table[name]) for name in INPUTS.names} | labels(table)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which would copy even one


def collate(columns: Columns) -> Batch:
    return observed(unpack(columns)) | {name: torch.from_numpy(columns[name]) for name in LABELS}


def observed(observations: layout.Observations) -> Batch:
    return {name: torch.from_numpy(values) for name, values in observations._asdict().items()}

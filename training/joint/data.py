"""The lake's frames, as the joint model reads them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from kingmaker.pipelines.match.model import Array
from kingmaker.pipelines.tables.schemas import FRAMES
from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.task import Request
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.hero_statistics import fold_of
from kingmaker.training.joint.model import LATER, inputs
from kingmaker.training.joint.spec import JointSpec

LOOK_AHEAD = 0.22  # of a typical match's length
LASTING = ("heroes", "freshness", "team_cells", "team_factors")  # the inputs that a match never changes
COLUMNS = [name for name in FRAMES.names if name != "split" and not name.endswith("_scene")]


@dataclass(frozen=True)
class Frames:
    """The frames of some matches that have a winner."""

    dataset: ds.Dataset
    match_ids: Sequence[str]
    with_timeline: frozenset[str] = frozenset()  # of these matches, or of any

    @classmethod
    def of(cls, request: Request, match_ids: Sequence[str]) -> "Frames":
        wanted = pc.field("winner").is_valid() & (pc.field("mode") == request.mode)
        matches = request.lake.dataset("matches", game=request.game).to_table(["match_id", "depth"], wanted)
        decided = set(matches["match_id"].to_pylist())
        timed = frozenset(matches.filter(pc.field("depth") != "line_up")["match_id"].to_pylist())
        return cls(request.lake.dataset("frames", game=request.game), sorted(decided.intersection(match_ids)), timed)

    def only(self, match_ids: Iterable[str]) -> "Frames":
        return replace(self, match_ids=sorted(match_ids))

    @property
    def timelines(self) -> int:
        return len(self.with_timeline.intersection(self.match_ids))

    def files(self, columns: Sequence[str] = COLUMNS, where: ds.Expression | None = None) -> Iterator[pa.Table]:
        """A table for each file, and so of whole matches."""
        keep = self._keep if where is None else self._keep & where
        for fragment in self.dataset.get_fragments():
            table = fragment.to_table(schema=self.dataset.schema, columns=list(columns), filter=keep)
            if len(table):
                yield table.combine_chunks()

    def stream(self, decode: "Examples") -> Stream:
        stream = Stream.from_parquet(self.dataset, COLUMNS, decode, self._keep, whole_files=True)
        # A match's frames share one result, so a window needs thousands of matches, or the fit leans to the last one's.
        return replace(stream, breadth=3)

    @property
    def _keep(self) -> ds.Expression:
        return pc.field("match_id").isin(pa.array(self.match_ids, pa.string()))


@dataclass(frozen=True)
class Examples:
    """Turns whole matches into rows for the loop. A match with only a line-up weighs 1."""

    spec: JointSpec
    frame_weight: float
    out_of_fold: bool = False
    look_ahead: bool = False

    def __call__(self, frames: pa.Table) -> dict[str, Array]:
        arrays = FrameArrays(frames)
        columns, match = inputs(self.spec, arrays), arrays.match_numbers[0]
        if self.look_ahead:
            moment, ahead_s = match * 2**32 + arrays.t_s, int(LOOK_AHEAD * self.spec.typical_s)
            later = np.minimum(np.searchsorted(moment, moment + ahead_s), len(arrays) - 1)
            columns |= {LATER + name: values[later] for name, values in columns.items() if name not in LASTING}
            goes_on = (match[later] == match) & (arrays.t_s[later] >= arrays.t_s + ahead_s)
            columns["goes_on"] = goes_on.astype(np.float32)
        if self.out_of_fold:
            columns["table"] = fold_of(arrays).astype(np.int32)
        weight = np.where(np.bincount(match)[match] > 1, self.frame_weight, 1).astype(np.float32)
        return columns | {"wins": arrays.column("blue_wins"), "weight": weight}

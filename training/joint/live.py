"""A running match's win probability, one frame at a time."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from training.joint.model import Joint


class Live:
    """Follows one match, with a state of fixed size: one frame, whose running statistics hold the past, or the
    paper preset's four. Its numbers are those of `Joint.predict` on the whole match."""

    def __init__(self, model: Joint) -> None:
        self.model = model
        self.recent: pa.Table | None = None

    def update(self, frame: pa.Table) -> dict[str, Any] | None:
        """The prediction for a table of one frame, which replaces any it has had from that time on.

        It is None after the start, if the model knows only line-ups.
        """
        t_s = frame["t_s"][0].as_py()
        if self.model.network.window > 1:
            if self.recent is not None:
                frame = pa.concat_tables([self.recent.filter(pc.field("t_s") < t_s), frame])
            frame = self.recent = frame.take(list(range(len(frame)))[-self.model.network.window :])
        rows = self.model.predict(frame).to_pylist()
        return rows[-1] if rows and rows[-1]["t_s"] == t_s else None

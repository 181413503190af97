"""Choosing the matches that one model is trained or scored on."""

from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError


@dataclass(frozen=True)
class Selection:
    """Game and mode are needed only where the lake holds several. Both dates are inclusive."""

    game: str | None = None
    mode: str | None = None
    patch: str | None = None  # one, or several with commas between
    since: date | None = None
    until: date | None = None

    def apply(self, matches: pa.Table) -> pa.Table:
        if not len(matches):
            raise KingmakerError("the lake holds no match; run `kingmaker etl` on some dumps first")
        for name, wanted in (("game", self.game), ("mode", self.mode)):
            held = sorted(matches[name].unique().to_pylist())
            if wanted is None and len(held) > 1:
                raise KingmakerError(f"the lake holds several {name}s; choose one with --{name}: {', '.join(held)}")
            if wanted is not None and wanted not in held:
                raise KingmakerError(f"the lake has no match of {name} {wanted}; it has {', '.join(held)}")
            matches = matches.filter(pc.field(name) == (wanted or held[0]))
        chosen = matches
        if self.patch:
            chosen = chosen.filter(pc.field("patch").isin([each.strip() for each in self.patch.split(",")]))
        if self.since:
            chosen = chosen.filter(pc.field("date") >= self.since)
        if self.until:
            chosen = chosen.filter(pc.field("date") <= self.until)
        if not len(chosen):
            first, last = pc.min_max(matches["date"]).as_py().values()
            patches = ", ".join(sorted(matches["patch"].drop_null().unique().to_pylist())) or "unknown"
            dates = f"{first} to {last}" if first else "unknown"
            raise KingmakerError(
                f"no match has that patch and date; the lake's patches are {patches}, its dates {dates}"
            )
        return chosen.sort_by("match_id")

"""A player's line: the box score and its match's context, which is all that a rating may look at."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.box_scores import INDICATORS
from pipelines.match import Array

LINES = pa.schema(
    [
        *((name, pa.string()) for name in ("match_id", "team", "role")),
        ("hero", pa.int32()),
        *((name, pa.float64()) for name in (*INDICATORS, "gold", "damage", "damage_taken", "duration_s")),
        ("won", pa.bool_()),
        ("date", pa.date32()),
        ("rating", pa.float64()),  # the source's own: a label, never an input
        ("problem", pa.string()),  # why the line cannot be rated
    ]
)


def lines_of(players: pa.Table, matches: pa.Table) -> pa.Table:
    """From the `players` and `matches` tables of one game, in the order of `players`."""
    own = matches.select(["winner", "duration_s", "date"]).take(pc.index_in(players["match_id"], matches["match_id"]))
    box = numbers(players, INDICATORS)
    problems: list[str | None] = [None] * len(players)
    impossible = (box < 0) | np.isinf(box) | ((box > 100) & (np.arange(7) > 2))
    for row in np.flatnonzero((np.isnan(box) | impossible).any(1)):
        faults = {"missing": np.isnan(box[row]), "impossible": impossible[row]}
        problems[row] = "; ".join(
            f"{fault} {', '.join(np.array(INDICATORS)[which])}" for fault, which in faults.items() if which.any()
        )
    added = {
        "duration_s": own["duration_s"],
        "date": own["date"],
        "won": pc.equal(own["winner"], players["team"]),
        "problem": pa.array(problems, pa.string()),
    }
    return pa.table({name: added[name] if name in added else players[name] for name in LINES.names}).cast(LINES)


def numbers(table: pa.Table, names: Sequence[str]) -> Array:
    """float64 [rows, names], NaN for null."""
    return np.stack([table[name].cast(pa.float64()).to_numpy() for name in names], axis=1)


def usable(lines: pa.Table) -> Array:
    return lines["problem"].is_null().to_numpy()


def groups(lines: pa.Table) -> tuple[Array, Array]:
    """Each line's match and side, numbered from 0 without gaps."""
    match, team = (
        lines[name].combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)
        for name in ("match_id", "team")
    )
    return match, np.unique(match * len(lines) + team, return_inverse=True)[1]

"""A player's box score: its indicators, the published formula over them, and its stat line with the match's context."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import TEAM_SIZES, Array, Match, flattened

# Shares of the team's total and participation are percentages.
INDICATORS = ("kills", "deaths", "assists", "damage_share", "damage_taken_share", "gold_share", "participation")
PUBLISHED = (2.688904, 0.203089, -0.413427, 0.121452, 0.138244, 0.090832, 0.010111, 0.01)  # the intercept first
STAT_LINES = pa.schema(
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


def indicators(matches: Sequence[Match]) -> Array:
    """float64 [players, INDICATORS], NaN where unknown. Shares come from the team's totals when all are there."""
    players, owner = flattened(matches, "players")
    names = (*INDICATORS, "damage", "damage_taken", "gold", "kills", "team")
    rows = np.array([list(map(attrgetter(name), players)) for name in names], np.float64).T
    given, amounts, side = rows[:, :7], rows[:, 7:11], 2 * owner + rows[:, 11].astype(int)
    totals = np.column_stack([np.bincount(side, amount)[side] for amount in amounts.T]).astype(float)
    full_sizes = np.array([TEAM_SIZES[match.mode] for match in matches])
    totals[np.bincount(side)[side] != full_sizes[owner]] = np.nan
    amounts[:, 3] += given[:, 2]
    totals[:, 3] = np.maximum(totals[:, 3], 1)  # in a team with no kill, no one took part in one
    shares = 100 * amounts / np.where(totals > 0, totals, np.nan)
    given[:, 3:] = np.where(np.isnan(shares), given[:, 3:], shares)
    return np.ascontiguousarray(given)


def stat_lines(players: pa.Table, matches: pa.Table) -> pa.Table:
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
    columns = [added[name] if name in added else players[name] for name in STAT_LINES.names]
    return pa.table(columns, schema=STAT_LINES)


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

"""A match's ticks as NumPy columns, and their conversion from and to the tick dump's Parquet columns.

A code column is int8, an index into its tuple of names, with -1 for null. A measure is float32, NaN for null.
`t_ms`, `unit`, `kind`, `team`, `x`, `y`, `hp` and `max_hp` are always there and the measures among them finite.
`target` is int32, -1 for null. `seen` is always there: bit 0 is set where blue sees the unit, bit 1 where red does.
Any other column is absent when the source has no value for it.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected

Array = NDArray[Any]
Ticks = dict[str, Array]  # equal-length columns, a row per unit per tick, sorted by (t_ms, unit)

BLUE, RED = 0, 1
SIDES = ("blue", "red")
KINDS = ("hero", "minion", "monster", "tower", "crystal", "projectile")
HERO, MINION, MONSTER, TOWER, CRYSTAL, PROJECTILE = range(len(KINDS))
ACTIONS = ("none", "move", "attack", "skill1", "skill2", "skill3", "skill4", "summoner", "heal", "recall")
NONE, MOVE, ATTACK, SKILL1, SKILL2, SKILL3, SKILL4, SUMMONER, HEAL, RECALL = range(len(ACTIONS))
AIM_KINDS = ("direction", "position")  # whether (aim_x, aim_y) is a point to aim towards or the point to hit

CODES = {"kind": KINDS, "team": SIDES, "action": ACTIONS, "target_kind": KINDS, "aim_kind": AIM_KINDS}
REQUIRED = ("t_ms", "unit", "kind", "team", "x", "y", "hp", "max_hp")
# Milliseconds until usable. Only a hero's own team knows them.
COOLDOWNS = ("cooldown1", "cooldown2", "cooldown3", "cooldown4", "cooldown_summoner", "cooldown_heal")
ATTRIBUTES = (
    "attack", "defence", "magic_attack", "magic_defence", "attack_range", "attack_speed", "move_speed",
    "mana", "max_mana", "buffs",
)  # fmt: skip
MEASURES = (
    "x", "y", "hp", "max_hp", "level", "gold", "xp", "kills", "deaths", "aim_x", "aim_y", *COOLDOWNS, *ATTRIBUTES,
)  # fmt: skip
COLUMNS = ("t_ms", "unit", "target", "visible", "visible_to_blue", "visible_to_red", *CODES, *MEASURES)


def from_table(table: pa.Table) -> Ticks:
    """Checked, sorted ticks from a table with the tick dump's columns, of any numeric width and row order."""
    given = {name: table[name] for name in COLUMNS if name in table.column_names}
    if missing := [name for name in REQUIRED if name not in given]:
        raise Rejected("bad_ticks", f"add the required column {', '.join(missing)}")
    ticks = {}
    for name, column in given.items():
        if column.null_count == len(column) and name not in REQUIRED:
            continue
        try:
            ticks[name] = _codes(name, column) if name in CODES else _numbers(name, column)
        except pa.ArrowException as error:
            raise Rejected("bad_ticks", f"column {name} has the wrong type: {error}") from error
    everywhere = np.ones(len(table), bool)
    to_enemy = ticks.pop("visible", everywhere)
    blue, red = (ticks.pop(f"visible_to_{side}", to_enemy) for side in SIDES)
    ticks["seen"] = ((blue | (ticks["team"] == BLUE)) + 2 * (red | (ticks["team"] == RED))).astype(np.int8)
    ticks = checked(ticks)
    if "target" in ticks:
        given_kinds = ticks.get("target_kind", np.full(len(ticks["target"]), -1, np.int8))
        ticks["target_kind"] = given_kinds.copy()
        unknown = np.flatnonzero((ticks["target"] >= 0) & (given_kinds < 0))
        ticks["target_kind"][unknown] = hostile_kinds(ticks, unknown)
    return ticks


def row_keys(t_ms: Array, unit: Array) -> Array:
    """One number for each row, in the order of ticks."""
    return t_ms.astype(np.int64) << 32 | unit


def hostile_kinds(ticks: Ticks, rows: Array) -> Array:
    """The kind of each row's target, from the target's own row in that tick; -1 for an ally or one not listed."""
    if not len(rows):
        return np.empty(0, np.int8)
    keys = row_keys(ticks["t_ms"], ticks["unit"])
    wanted = row_keys(ticks["t_ms"][rows], ticks["target"][rows])
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where((keys[found] == wanted) & (ticks["team"][found] != ticks["team"][rows]), ticks["kind"][found], -1)


def to_table(ticks: Ticks) -> pa.Table:
    """The inverse of `from_table`."""
    columns = {}
    for name, values in ticks.items():
        if name in CODES:
            columns[name] = pa.DictionaryArray.from_arrays(pa.array(values, mask=values < 0), CODES[name])
        elif name == "seen":
            columns |= {f"visible_to_{side}": pa.array(values >> team & 1 == 1) for team, side in enumerate(SIDES)}
        else:
            columns[name] = pa.array(values, mask=values < 0 if name == "target" else None, from_pandas=True)
    return pa.table(columns)


def checked(ticks: Ticks) -> Ticks:
    """Sorted by (t_ms, unit) with one row for each, or `Rejected`."""
    t_ms = ticks["t_ms"]
    if not len(t_ms):
        raise Rejected("bad_ticks", "there are no rows")
    if len(t_ms) > limits.TICK_ROWS or max(-int(t_ms.min()), int(t_ms.max())) > limits.MATCH_MS:
        raise Rejected("over_limit", f"ticks pass {limits.TICK_ROWS:,} rows or {limits.MATCH_MS:,} ms of game time")
    if ticks["kind"].min() < 0 or ticks["unit"].min() < 0:
        raise Rejected("bad_ticks", "every row needs a kind and a unit of 0 or more")
    for name in MEASURES:
        values = np.abs(ticks.get(name, ()))
        if (~(values <= limits.MAGNITUDE) if name in REQUIRED else values > limits.MAGNITUDE).any():
            raise Rejected("bad_ticks", f"column {name} has a missing, infinite or absurdly large value")
    key = row_keys(t_ms, ticks["unit"])
    if not (key[1:] > key[:-1]).all():
        order = np.argsort(key, kind="stable")
        repeated = np.flatnonzero(np.diff(key[order]) == 0)
        for name, values in ticks.items():
            if not np.array_equal(values[order[repeated]], values[order[repeated + 1]], equal_nan=True):
                raise Rejected("bad_ticks", f"two rows for one unit and t_ms differ in {name}")
        order = np.delete(order, repeated)
        ticks = {name: values[order] for name, values in ticks.items()}
    t_ms = ticks["t_ms"]
    if (t_ms[limits.UNITS_PER_TICK :] == t_ms[: -limits.UNITS_PER_TICK]).any():
        raise Rejected("over_limit", f"a tick has more than {limits.UNITS_PER_TICK} units")
    return ticks


def _codes(name: str, column: pa.ChunkedArray) -> Array:
    encoded = pc.dictionary_encode(column if column.null_count < len(column) else column.cast(pa.string()))
    words = encoded.combine_chunks()
    known = pc.index_in(words.dictionary.cast(pa.string()), pa.array(CODES[name])).fill_null(-2).to_numpy()
    codes = np.append(known, -1).astype(np.int8)[words.indices.cast(pa.int32()).fill_null(len(known)).to_numpy()]
    if len(codes) and codes.min() == -2:
        word = words[int(codes.argmin())].as_py()
        if word is not None:
            raise Rejected("bad_ticks", f"column {name} holds {word!r}; use one of {', '.join(CODES[name])}")
    return np.maximum(codes, -1)


def _numbers(name: str, column: pa.ChunkedArray) -> Array:
    if name in MEASURES:
        return column.cast(pa.float32(), safe=False).to_numpy()
    if name.startswith("visible"):
        return column.cast(pa.bool_()).fill_null(True).to_numpy()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, pc.round(column.cast(pa.float64())))
    if name != "target" and column.null_count:
        raise Rejected("bad_ticks", f"column {name} has a missing value")
    return column.cast(pa.int32()).fill_null(-1).to_numpy()

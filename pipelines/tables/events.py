"""The `events` table: each match's picks and bans in their order, then its kills, towers and objectives."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import SIDES, Array, Match, flattened
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.matches import Splits, field_columns, match_columns


def events_table(matches: Sequence[Match], splits: Splits = None) -> pa.Table:
    table = pa.concat_tables([_draft(matches), _played(matches)], promote_options="default").sort_by("owner")
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns |= match_columns(matches, splits, table["owner"].to_numpy())
    return pa.table(columns | {"team": pa.array(SIDES).take(table["team"])}, schemas.EVENTS)


def _draft(matches: Sequence[Match]) -> pa.Table:
    choices, owner = flattened(matches, "draft")
    columns = field_columns(choices, team=pa.int8(), hero=pa.int32(), picked=pa.bool_())
    columns["kind"] = pc.if_else(columns.pop("picked"), "pick", "ban")
    columns["draft_order"] = np.arange(len(owner)) - np.searchsorted(owner, owner) + 1
    return pa.table(columns | {"owner": owner})


def _played(matches: Sequence[Match]) -> pa.Table:
    events, owner = flattened(matches, "events")
    players, seat_owner = flattened(matches, "players")
    units, heroes = field_columns(players, unit=pa.int64(), hero=pa.int32()).values()
    seats = pc.add(units, seat_owner << 32)

    def heroes_of(units: pa.Array, owners: Array) -> pa.Array:
        return heroes.take(pc.index_in(pc.add(units, owners << 32), seats))

    text, unit = pa.string(), pa.int64()
    columns = field_columns(events, t_ms=pa.int32(), kind=text, team=pa.int8(), name=text, variety=text)
    killer, victim, assists = field_columns(events, killer=unit, victim=unit, assists=pa.list_(unit)).values()
    helpers = heroes_of(assists.flatten(), owner[pc.list_parent_indices(assists).to_numpy()])
    columns["assists"] = pa.ListArray.from_arrays(assists.offsets, helpers, mask=assists.is_null())
    return pa.table(columns | {"hero": heroes_of(killer, owner), "victim": heroes_of(victim, owner), "owner": owner})

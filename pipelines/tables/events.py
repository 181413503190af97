"""The `events` table: each match's picks and bans in their order, then its kills, towers and objectives."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.match.model import SIDES, Array, Match
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.matches import match_columns


def events_table(matches: Sequence[Match], splits: Sequence[str | None] | None = None) -> pa.Table:
    draft, played = _draft(matches, splits), _played(matches, splits)
    table = pa.concat_tables([draft, played], promote_options="default")
    table = table.take(np.argsort(table["owner"].to_numpy(), kind="stable"))
    table = table.set_column(table.schema.get_field_index("team"), "team", pa.array(SIDES).take(table["team"]))
    return table.select(schemas.EVENTS.names).cast(schemas.EVENTS)


def _draft(matches: Sequence[Match], splits: Sequence[str | None] | None) -> pa.Table:
    choices = [choice for match in matches for choice in match.draft]
    owner = np.repeat(np.arange(len(matches)), [len(match.draft) for match in matches])
    columns = match_columns(matches, splits, owner) | _fields(choices, team=pa.int8(), hero=pa.int32())
    columns["kind"] = pc.if_else(pa.array([choice.picked for choice in choices], pa.bool_()), "pick", "ban")
    columns["draft_order"] = np.arange(len(owner)) - np.searchsorted(owner, owner) + 1
    return pa.table(columns | {"owner": owner})


def _played(matches: Sequence[Match], splits: Sequence[str | None] | None) -> pa.Table:
    events = [event for match in matches for event in match.events]
    owner = np.repeat(np.arange(len(matches)), [len(match.events) for match in matches])
    players = [(number, player) for number, match in enumerate(matches) for player in match.players]
    seats = pa.array([(number << 32) + player.unit for number, player in players], pa.int64())
    heroes = pa.array([player.hero for _, player in players], pa.int32())

    def heroes_of(units: pa.Array, owners: Array) -> pa.Array:
        return heroes.take(pc.index_in(pc.add(units, owners << 32), seats))

    text, unit = pa.string(), pa.int64()
    columns = match_columns(matches, splits, owner)
    columns |= _fields(events, t_ms=pa.int32(), kind=text, team=pa.int8(), name=text, variety=text)
    killer, victim, assists = _fields(events, killer=unit, victim=unit, assists=pa.list_(unit)).values()
    helpers = heroes_of(assists.flatten(), owner[pc.list_parent_indices(assists).to_numpy()])
    columns["assists"] = pa.ListArray.from_arrays(assists.offsets, helpers, mask=assists.is_null())
    return pa.table(columns | {"hero": heroes_of(killer, owner), "victim": heroes_of(victim, owner), "owner": owner})


def _fields(structs: Sequence[object], **types: pa.DataType) -> dict[str, pa.Array]:
    return {name: pa.array(list(map(attrgetter(name), structs)), kind) for name, kind in types.items()}

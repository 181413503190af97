"""Short ways from documents to matches, frames and a lake's rows."""

import json

import pyarrow.dataset as ds

from kingmaker.pipelines.ingest.reading import read_documents, read_matches
from kingmaker.pipelines.ingest.sources.record import encode
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from kingmaker.pipelines.tables.frames import frames


def parse(*documents):
    return read_documents([json.dumps(document).encode() for document in documents])


def only_match(*documents):
    matches, rejects = parse(*documents)
    assert (len(matches), rejects) == (1, [])
    return matches[0]


def reasons(*documents):
    matches, rejects = parse(*documents)
    assert not matches
    return {reject.reason for reject in rejects}


def by_time(match):
    return {row["t_s"]: row for row in frames([match]).to_pylist()}


def outcome(*locations):
    """Every match as bytes, and the reasons for what was left out."""
    matches, rejects = read_matches(locations)
    return [encode(match) for match in matches], sorted(reject.reason for reject in rejects)


def plain(lake, table):
    """As a Parquet reader that knows nothing of the manifest sees it."""
    return ds.dataset(f"{lake}/{table}", partitioning="hive").to_table()


def ordered(table):
    keys = [
        name
        for name in ("set", "game", "match_id", "t_s", "t_ms", "draft_order", "kind", "team", "unit", "path", "reason")
        if name in table.column_names
    ]
    return table.select(sorted(table.column_names)).sort_by([(key, "ascending") for key in keys])


def committed(lake):
    return {table: ordered(Lake(lake).dataset(table).to_table()) for table in PUBLIC}


def contents(lake, tables=PUBLIC):
    return {table: ordered(plain(lake, table)) for table in tables}

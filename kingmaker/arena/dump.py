"""A recorded match as a tick dump."""

from typing import Any

import msgspec
import pyarrow.parquet as pq

from kingmaker.arena import recording
from kingmaker.pipelines.base import paths
from kingmaker.pipelines.match.model import SIDES, Array
from kingmaker.pipelines.match.ticks import to_table

COARSE_MS = 30_000


def write_dump(states: Array, match_id: str, folder: str, coarse: bool = False) -> None:
    """`states` end with the final one. A coarse dump has a tick for each frame and no actions, so gives no samples."""
    match = recording.result(states[-1], match_id)
    header = {
        "format": "kingmaker-ticks/1",
        "game": match.game,
        "match_id": match_id,
        "tick_ms": COARSE_MS if coarse else int(states["tick_ms"][0]),
        "duration_ms": match.duration_ms,
        "winner": None if match.winner is None else SIDES[match.winner],
        "players": [_known(player) for player in match.players],
        "events": [{"team": None} | _known(event) for event in recording.events(states)],
    }
    _, ticks = recording.rows(states[states["t_ms"] % COARSE_MS == 0] if coarse else states, orders=not coarse)
    filesystem, stem = paths.resolve(f"{folder}/{match_id}{'-coarse' * coarse}")
    pq.write_table(
        to_table(ticks), f"{stem}.parquet", filesystem=filesystem, compression="zstd", write_statistics=False
    )
    with filesystem.open_output_stream(f"{stem}.json") as file:  # last, so that a header means a whole dump
        file.write(msgspec.json.encode(header))


def _known(struct: msgspec.Struct) -> dict[str, Any]:
    fields = {name: value for name, value in msgspec.structs.asdict(struct).items() if value is not None}
    return fields | ({"team": SIDES[fields["team"]]} if "team" in fields else {})

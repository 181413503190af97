"""Which positions each hero plays. The model does not weigh them; `draft` uses them to tell a playable team."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.lake.lake import Lake


def position_counts(
    lake: Lake, game: str, match_ids: Collection[str], heroes: Sequence[int]
) -> tuple[tuple[int, ...], ...]:
    """For each hero, its games in each of the game's positions. Empty if the lake has none."""
    chosen = pc.field("match_id").isin(pa.array(list(match_ids), pa.string())) & pc.field("position").is_valid()
    players = lake.dataset("players", game=game).to_table(["hero", "position"], chosen)
    rows = players.group_by(["hero", "position"]).aggregate([([], "count_all")]).to_pylist()
    counts = {(row["hero"], row["position"]): row["count_all"] for row in rows}
    return tuple(tuple(counts.get((hero, name), 0) for name in GAMES[game].positions) for hero in heroes if counts)

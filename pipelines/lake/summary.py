"""What a lake holds."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples.class_counts import counts_before
from kingmaker.pipelines.tables.schemas import SPLITS


class Holding(msgspec.Struct):
    game: str
    mode: str
    source: str
    matches: int
    with_timeline: int
    with_ticks: int
    with_winner: int
    train: int
    validation: int
    test: int
    first_date: date | None
    last_date: date | None


class RejectCount(msgspec.Struct):
    reason: str
    count: int
    path: str
    detail: str


class RepairCount(msgspec.Struct):
    source: str
    repair: str
    count: int
    match_id: str


class SetCounts(msgspec.Struct):
    """Scenes and actions map to the heroes' ticks before sampling, then the samples of each split."""

    name: str
    game: str
    scenes: dict[str, list[int]]
    actions: dict[str, list[int]]


class Summary(msgspec.Struct):
    headline: str
    fingerprint: str
    rows: dict[str, int]
    holdings: list[Holding]
    rejects: list[RejectCount]
    repairs: list[RepairCount]
    sets: list[SetCounts]
    notices: list[str]

    def __str__(self) -> str:
        rows = ", ".join(f"{count:,} {table}" for table, count in self.rows.items())
        parts = [f"{self.headline}\nThe lake holds {rows}. Fingerprint {self.fingerprint or 'none'}."]
        if self.holdings:
            headers = ["game", "mode", "source", "matches", "timeline", "ticks", "winner", *SPLITS, "from", "to"]
            parts.append(text_table(map(msgspec.structs.astuple, self.holdings), headers))
        if self.rejects:
            examples = [(each.reason, each.count, f"{each.path}\n{each.detail}") for each in self.rejects]
            parts.append(text_table(examples, ["rejected as", "rows", "for example"]))
        if self.repairs:
            headers = ["source", "repaired", "matches", "for example"]
            parts.append(text_table(map(msgspec.structs.astuple, self.repairs), headers))
        for each in self.sets:
            counts = [("scene", name, *row) for name, row in each.scenes.items()]
            counts += [("action", name, *row) for name, row in each.actions.items()]
            table = text_table(counts, ["", "", "ticks before", *(f"{split} samples" for split in SPLITS)])
            parts.append(f"Sample set {each.name}, {each.game}\n{table}")
        return "\n\n".join(parts + ["\n".join(f"Note: {notice}." for notice in self.notices)] * bool(self.notices))


def summarise(lake: Lake, headline: str, sets: Sequence[str] | None = None) -> Summary:
    manifest = lake.manifest
    names = sets or list(manifest.sets)
    rows = {table: sum(file.rows for file in manifest.files if file.table == table) for table in PUBLIC}
    notices = list(dict.fromkeys(notice for name in names for notice in manifest.sets[name].rates.notices))
    for game, count in Counter(key.partition("/")[0] for key in manifest.moved).items():
        notices.append(f"{game}: so few matches would leave a split empty, so {count} changed split, in hash order")
    counts = [each for name in names for each in _set_counts(lake, name)]
    return Summary(
        headline, manifest.fingerprint, rows, _holdings(lake), _rejects(lake), _repairs(lake), counts, notices
    )


def _holdings(lake: Lake) -> list[Holding]:
    keys = ["game", "mode", "source"]
    flags = {
        "timeline": pc.field("depth") != "line_up",
        "ticks": pc.field("depth") == "ticks",
        "winner": pc.field("winner").is_valid(),
        **{split: pc.field("split") == split for split in SPLITS},
    }
    matches = lake.dataset("matches").to_table({name: pc.field(name) for name in (*keys, "date")} | flags)
    totals = [([], "count_all"), *((name, "sum") for name in flags), ("date", "min"), ("date", "max")]
    table = matches.group_by(keys).aggregate(totals).sort_by([(key, "ascending") for key in keys])
    return [Holding(*row.values()) for row in table.to_pylist()]


def _rejects(lake: Lake) -> list[RejectCount]:
    totals = [([], "count_all"), ("path", "first"), ("detail", "first")]
    table = lake.dataset("rejects").to_table().group_by("reason", use_threads=False).aggregate(totals)
    return [RejectCount(*row.values()) for row in table.sort_by([("count_all", "descending")]).to_pylist()]


def _repairs(lake: Lake) -> list[RepairCount]:
    repaired = pc.list_value_length(pc.field("repairs")) > 0
    matches = lake.dataset("matches").to_table(["source", "match_id", "repairs"], repaired).combine_chunks()
    rows = matches.take(pc.list_parent_indices(matches["repairs"]))
    rows = rows.append_column("repair", pc.list_flatten(matches["repairs"]))
    table = rows.group_by(["source", "repair"]).aggregate([([], "count_all"), ("match_id", "min")])
    return [RepairCount(*row) for row in sorted(tuple(row.values()) for row in table.to_pylist())]


def _set_counts(lake: Lake, name: str) -> list[SetCounts]:
    class_counts = lake.dataset("_census", set=name).to_table(["game", "counts"])
    result = []
    for game in sorted(class_counts["game"].unique().to_pylist()):
        columns = [Counter(counts_before(class_counts.filter(pc.field("game") == game)))]
        for split in SPLITS:
            columns.append(Counter())
            for batch in lake.dataset("samples", set=name, game=game, split=split).to_batches(["scene", "action"]):
                counted = pa.table(batch).group_by(["scene", "action"]).aggregate([([], "count_all")]).to_pylist()
                columns[-1].update({(row["scene"], row["action"]): row["count_all"] for row in counted})
        scenes, actions = (
            {
                word: row
                for word in words
                if any(row := [sum(n for key, n in column.items() if key[place] == word) for column in columns])
            }
            for place, words in enumerate((SCENES, ACTIONS))
        )
        result.append(SetCounts(name, game, scenes, actions))
    return result

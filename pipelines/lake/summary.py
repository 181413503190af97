"""What a lake holds."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from kingmaker.pipelines.lake.manifest import FORMAT_VERSION, RowTally
from kingmaker.pipelines.lake.shards import tallies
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
    readers = [each for file in manifest.files if file.index for each in file.index.readers.items()]
    if stale := sum(count for reader, count in readers if reader != manifest.reader):
        notices.append(
            f"{stale:,} matches could not be refreshed: the readers have changed since they were read, so newer "
            "columns are null and newer repairs are missing. Give `etl` their raw files again"
        )
    counts = [each for name in names for each in _set_counts(lake, name)]
    matches, rejects = _tallies(lake, "matches"), [tally for _, tally in _tallies(lake, "rejects")]
    found = _holdings(matches), _rejects(rejects), _repairs([tally for _, tally in matches])
    return Summary(headline, manifest.fingerprint, rows, *found, counts, notices)


def _tallies(lake: Lake, table: str) -> list[tuple[str | None, RowTally]]:
    """Each with its game. A manifest of format 1 or 2 has none."""
    if lake.manifest.kingmaker_lake == FORMAT_VERSION:
        files = [file for file in lake.manifest.files if file.table == table]
        return [(file.partitions.get("game"), tally) for file in files for tally in file.tallies]
    parts = [{"game": game} for game in GAMES] if table == "matches" else [{}]
    return [(p.get("game"), tally) for p in parts for tally in tallies(table, lake.dataset(table, **p).to_table())]


def _holdings(matches: list[tuple[str | None, RowTally]]) -> list[Holding]:
    result = []
    for key, alike in sorted(grouped(matches, lambda each: (each[0], each[1].key[0], each[1].key[3])).items()):
        counts: Counter[str | None] = Counter()
        for _, tally in alike:
            _, depth, split, _, winner, _ = tally.key
            counts.update(dict.fromkeys(("all", depth, split, winner and "won"), tally.count))
        dates = [day for _, tally in alike for day in (tally.first_date, tally.last_date) if day]
        game, mode, source = map(str, key)
        result.append(
            Holding(
                game, mode, source, counts["all"], counts["all"] - counts["line_up"], counts["ticks"], counts["won"],
                counts["train"], counts["validation"], counts["test"],
                min(dates, default=None), max(dates, default=None),
            )
        )  # fmt: skip
    return result


def _rejects(rejects: list[RowTally]) -> list[RejectCount]:
    result = []
    for reason, alike in grouped(rejects, lambda tally: str(tally.key[0])).items():
        path, _, detail = min(tally.example for tally in alike).partition("\n")
        result.append(RejectCount(reason, sum(tally.count for tally in alike), path, detail))
    return sorted(result, key=lambda each: (-each.count, each.reason))


def _repairs(matches: list[RowTally]) -> list[RepairCount]:
    named = [((str(tally.key[3]), name), tally) for tally in matches for name in (tally.key[5] or "").split()]
    return [
        RepairCount(*key, sum(tally.count for _, tally in alike), min(tally.example for _, tally in alike))
        for key, alike in sorted(grouped(named, lambda each: each[0]).items())
    ]


def _set_counts(lake: Lake, name: str) -> list[SetCounts]:
    before: dict[str, Counter[tuple[str, str]]] = {}
    for batch in lake.dataset("_census", set=name).to_batches(["game", "counts"]):
        for game in batch["game"].unique().to_pylist():
            before.setdefault(game, Counter()).update(counts_before(pa.table(batch).filter(pc.field("game") == game)))
    result = []
    for game in sorted(before):
        columns = [before[game]]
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

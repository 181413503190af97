"""The stages of a run: the driver plans each from the catalog, and the runner spreads its tasks."""

import hashlib
import uuid
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.files.listing import RawFile
from kingmaker.pipelines.ingest.reading import tell
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs import tasks
from kingmaker.pipelines.jobs.runner import Runner, portions
from kingmaker.pipelines.lake.catalog import Catalog
from kingmaker.pipelines.lake.layout import SCHEMAS, CatalogEntry
from kingmaker.pipelines.lake.manifest import SampleSet
from kingmaker.pipelines.lake.transaction import Transaction
from kingmaker.pipelines.tables.samples.rates import fit_rates
from kingmaker.pipelines.tables.splits import moves

# Rough seconds of one core, to make tasks of even size.
_FILE_S, _BYTE_S, _PACKED_BYTE_S = 1e-4, 5e-9, 2e-8
_RECORD_S, _TICK_ROW_S = 3e-4, 3e-7
_LINE_UP_BYTES = 4096
_FILES_PER_TASK, _MATCHES_PER_SHARD = 5000, 2000


class Stages:
    def __init__(self, transaction: Transaction, runner: Runner) -> None:
        self.transaction, self.runner = transaction, runner
        self.manifest, self.stage = transaction.manifest, transaction.stage
        self.catalog = Catalog(transaction.read("_catalog"))
        self._stale: list[tuple[str, str]] = []

    def read(self, files: list[RawFile], tables: TableConfig) -> tuple[int, set[str]]:
        """Read the new and changed files. Returns how many there were, and the keys whose records changed."""
        known = self.transaction.read("_files")
        names = [printable(file.path) for file in files]
        listed = known.filter(pc.is_in(known["file"], pa.array(names, pa.string()))).to_pydict()
        before = {name: rest for name, *rest in zip(*listed.values(), strict=True)}
        changed = {
            name: file
            for name, file in zip(names, files, strict=True)
            if before.get(name, [])[:2] != [file.size, file.modified_ns]
        }
        if not changed:
            return 0, set()
        stored = grouped(self.catalog.where("file", changed.keys() & before.keys()), lambda entry: entry.file)
        unread = [
            tasks.Unread(
                file,
                before[name][2] + 1 if name in before else 0,
                frozenset((entry.path, entry.digest) for entry in stored.get(name, ()) if entry.pack),
            )
            for name, file in changed.items()
        ]
        costs = [
            _FILE_S + file.size * (_BYTE_S if ".json" in name[-6:] else _PACKED_BYTE_S)
            for name, file in changed.items()
        ]
        batches = portions(unread, costs, self.runner.width(sum(costs)), _FILES_PER_TASK)
        results = self.runner.run(
            "Reading files", [partial(tasks.read, self.stage, batch, tables) for batch in batches]
        )
        entries = [entry for result in results for entry in result]
        tell((each.path, each.detail) for each in entries if not each.reason)
        touched, self._stale = self.catalog.add(entries, changed)
        again = {entry.file for entry in entries if entry.reason == "unreadable" and entry.path == entry.file}
        again |= {
            entry.file for entry in entries if entry.reason == "bad_table" and not entry.match_id
        }  # a setting may mend it
        rows = [
            {
                "file": name,
                "size": -1 if name in again else each.file.size,
                "modified_ns": each.file.modified_ns,
                "revision": each.revision,
            }
            for name, each in zip(changed, unread, strict=True)
        ]
        rest = known.filter(~pc.field("file").isin(list(changed)))
        self.transaction.rewrite("_files", pa.concat_tables([rest, pa.Table.from_pylist(rows, SCHEMAS["_files"])]))
        return len(changed), touched

    def forget_stamps(self) -> None:
        """Every file counts as changed when it is next given."""
        known = self.transaction.read("_files")
        self.transaction.rewrite("_files", known.set_column(1, "size", pa.repeat(-1, len(known))))

    def build(self, keys: set[str]) -> set[str]:
        """Make these matches' rows anew. Returns them, with any that had to change split."""
        self._build(keys)
        before = self.manifest.moved
        matches = self.transaction.read("matches", ["game", "mode", "match_id", "depth", "split"])
        self.manifest.moved = moves(matches, before, self.manifest.settings.cutoffs)
        moved = {key for key, _ in before.items() ^ self.manifest.moved.items()}
        self._build(moved)
        return keys | moved

    def count(self, name: str) -> set[str]:
        """Take one set's class counts of every match with ticks. Returns their keys."""
        table = self.catalog.table()
        keys = set(table.filter((pc.field("tick_rows") > 0) & pc.field("shard").is_valid())["key"].to_pylist())
        self._by_shard("Counting scenes", tasks.count, keys, {name: self.manifest.sets[name].config})
        return keys

    def sample(self, keys: set[str], names: Iterable[str]) -> None:
        """Fit the keep rates to the whole lake's counts, and sample these matches at them."""
        sets, counted = {}, set()
        for name in names:
            class_counts = self.transaction.read("_census", set=name)
            config = self.manifest.sets[name].config
            sets[name] = SampleSet(config, fit_rates(class_counts, config))
            admitted = class_counts.filter(class_counts["admitted"])
            counted |= set(pc.binary_join_element_wise(admitted["game"], admitted["match_id"], "/").to_pylist())
        self.manifest.sets |= sets
        self._by_shard("Sampling", tasks.sample, keys & counted, sets)

    def fingerprint(self, catalog: pa.Table) -> None:
        """The same for the same records and settings, wherever the files lay and however the work was divided."""
        digests = catalog["digest"].unique().sort().to_numpy()
        rows = [sum(f.rows for f in self.manifest.files if f.table == name) for name in ("frames", "samples")]
        described = msgspec.to_builtins([self.manifest.settings, self.manifest.sets, rows], str_keys=True)
        settings = msgspec.json.encode(described, order="sorted")
        self.manifest.fingerprint = hashlib.sha256(digests[digests != 0].tobytes() + settings).hexdigest()[:16]

    def _groups(self, keys: Collection[str]) -> list[list[CatalogEntry]]:
        """In the order in which they were stored, so that a task reads its packs from front to back."""
        groups = grouped(self.catalog.where("key", keys), lambda entry: entry.key).values()
        return sorted(groups, key=lambda group: (group[0].file, group[0].offset))

    def _splitter(self) -> tasks.Splitter:
        return tasks.Splitter(self.manifest.settings, self.manifest.moved)

    def _build(self, keys: set[str]) -> None:
        groups = self._groups(keys)
        stale = self._stale + [(e.shard, e.key) for group in groups for e in group if e.shard and e.key]
        self._stale = []
        shards: list[tuple[str, list[list[CatalogEntry]]]] = []
        total = sum(map(_cost, groups))
        width = self.runner.width(total) if groups else 1
        for alike in grouped(groups, _sort).values():
            costs = [_cost(group) for group in alike]
            for batch in portions(alike, costs, max(round(width * sum(costs) / total), 1), _MATCHES_PER_SHARD):
                shards.append((uuid.uuid4().hex, batch))
        shards.sort(key=lambda shard: -sum(map(_cost, shard[1])))
        configs = {name: each.config for name, each in self.manifest.sets.items()}
        work: list[Any] = [partial(tasks.build, self.stage, *each, self._splitter(), configs) for each in shards]
        stale_keys = grouped(set(stale), lambda pair: pair[0])
        for shard, files in grouped(
            (f for f in self.manifest.files if f.shard in stale_keys), lambda f: str(f.shard)
        ).items():
            match_ids = [key.partition("/")[2] for _, key in stale_keys[shard]]
            work.append(partial(tasks.prune, self.stage, [(f, self.transaction.path(f)) for f in files], match_ids))
        results = self.runner.run("Building tables", work)
        self.transaction.drop(lambda file: file.shard in stale_keys)
        self.manifest.files += [file for pruned in results[len(shards) :] for file in pruned]
        for (shard, batch), built in zip(shards, results, strict=False):
            self.manifest.files += built.files
            for group, usable, rejects in zip(batch, built.usable, built.rejects, strict=True):
                for entry, reject in zip(group, rejects, strict=True):
                    entry.shard = shard if usable else None
                    entry.leave_out(reject)

    def _by_shard(self, label: str, task: Callable[..., Any], keys: set[str], sets: Any) -> None:
        shards = grouped(self._groups(keys), lambda group: group[0].shard)
        work = [partial(task, self.stage, shard, groups, self._splitter(), sets) for shard, groups in shards.items()]
        self.manifest.files += [file for files in self.runner.run(label, work) for file in files]


def _sort(group: list[CatalogEntry]) -> tuple[str, bool, bool]:
    """What the matches of a shard have in common.

    Those with ticks are apart, so that sampling is spread evenly. So are bare line-ups, since a stray few change split,
    which rewrites their shard.
    """
    bare = sum(entry.size for entry in group) < _LINE_UP_BYTES
    return (group[0].key or "").partition("/")[0], any(entry.tick_rows for entry in group), bare


def _cost(group: list[CatalogEntry]) -> float:
    return sum(_RECORD_S + _TICK_ROW_S * entry.tick_rows for entry in group)

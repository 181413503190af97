"""The stages of a run. The driver plans each from what the manifest says of the shards, and the runner spreads it."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow.compute as pc
import pyarrow.dataset as ds

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.files.listing import RawFile
from kingmaker.pipelines.ingest.reading import tell
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs import link, read, tasks
from kingmaker.pipelines.jobs.runner import Runner, portions
from kingmaker.pipelines.jobs.stamps import Stamps
from kingmaker.pipelines.lake import links
from kingmaker.pipelines.lake.catalog import MATCHES_PER_SHARD, Shard
from kingmaker.pipelines.lake.manifest import FORMAT_VERSION, SampleSet, TableFile
from kingmaker.pipelines.lake.transaction import Transaction
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import Rates, fit_rates
from kingmaker.pipelines.tables.schemas import SPLITS
from kingmaker.pipelines.tables.splits import moves

T = TypeVar("T")

# Rough seconds of one core. Book-keeping that takes less than handing it to Spark would is done here.
_HERE_S, _LINK_S, _FAMILY_S, _CENSUS_ROW_S = 0.5, 2e-7, 1e-4, 5e-6
_LINKS_PER_TASK, _FAMILIES_PER_TASK = 2_000_000, 20_000
_BOOK_KEEPING = ("_catalog", "_links", "rejects")


class Stages:
    def __init__(self, transaction: Transaction, runner: Runner) -> None:
        self.transaction, self.runner = transaction, runner
        self.manifest, self.stage = transaction.manifest, transaction.stage
        self.shards: dict[str, Shard] = {}
        self._note(self.manifest.files)
        self._earlier = set(self.shards)  # whose tables are those of an earlier run
        self._spoilt: set[str] = set()

    @property
    def made(self) -> set[str]:
        """The shards whose tables this run has made."""
        return self.shards.keys() - self._earlier

    def upgrade(self) -> bool:
        """Whether the lake was of an earlier format. Its tables are then to be built."""
        if self.manifest.kingmaker_lake == FORMAT_VERSION:
            return False
        notice("This lake is from an earlier release: making its tables anew")
        old = [self.transaction.path(file) for file in self.manifest.files if file.table == "_catalog" and file.rows]
        self.transaction.drop(lambda file: file.table != "_files")
        self._add(file for path in old for file in tasks.divide(self.stage, path, 2.0))
        self.manifest.kingmaker_lake = FORMAT_VERSION
        return True

    def unbuild(self) -> None:
        """Every shard is to be built anew, and packs that hold records which no longer count are to be packed anew."""
        self.transaction.drop(lambda file: file.shard is not None and file.table not in ("_catalog", "_links"))
        live: Counter[str] = Counter()
        for shard in self.shards.values():
            shard.index.built = False
            live.update(shard.index.packs)
        self._spoilt |= {pack for pack, size in self.transaction.pack_sizes().items() if size > live[pack]}

    def read(self, files: list[RawFile], tables: TableConfig, at_once: bool) -> int:
        """Read the files that are new or changed, or that earlier readers read. Returns how many there were."""
        stamps = Stamps(self.transaction, files, tables)
        if not stamps.unread:
            return 0
        task = partial(read.read, self.stage, tables, self.manifest.reader)
        work = read.planned(stamps.unread, self.runner, self._how() if at_once else None, task)
        results = self.runner.run("Reading files", work)
        tell(each for result in results for each in result.notices)
        new = self._add(file for result in results for file in result.files)
        reread, again = stamps.record(results)
        stamps.forget(self._link(new, map(links.file_link, again), reread))
        return len(stamps.unread)

    def renew(self, keys: Collection[str]) -> None:
        """These matches are to be built anew."""
        if keys:
            self._link(set(), map(links.key_link, keys), anew=keys)

    def build(self) -> None:
        """Make the tables that are missing, and then those of the matches that have to change split."""
        self._build()
        before, self.manifest.moved = self.manifest.moved, self._moves()
        self.renew({key for key, _ in before.items() ^ self.manifest.moved.items()})
        self._build()

    def count(self, name: str) -> set[str]:
        """Take one set's class counts. Returns the shards with ticks."""
        shards, how = [shard for shard in self.shards.values() if shard.index.sort[1]], self._how([name])
        self._run("Counting scenes", [partial(tasks.count, self.stage, shard, how) for shard in shards])
        return {shard.name for shard in shards}

    def sample(self, shards: Collection[str], names: Sequence[str]) -> None:
        """Fit the keep rates to the whole lake's counts, and sample these shards at them."""
        counted = grouped(
            (f for f in self.manifest.files if f.table == "_census" and f.shard in shards), lambda f: f.shard
        )
        if not counted:
            return
        configs = {name: self.manifest.sets[name].config for name in names}
        work = [partial(_rates, self.transaction.dataset("_census", set=name), configs[name]) for name in names]
        seconds = _CENSUS_ROW_S * sum(file.rows for file in self.manifest.files if file.table == "_census")
        rates = self._here_or_there("Fitting keep rates", work, seconds)
        sets = {name: SampleSet(configs[name], each) for name, each in zip(names, rates, strict=True)}
        self.manifest.sets |= sets
        chosen = sorted((self.shards[str(name)] for name in counted), key=lambda shard: -shard.index.seconds)
        how, counts = self._how(), partial(self.transaction.dataset, "_census")
        self._run(
            "Sampling", [partial(tasks.sample, self.stage, s, how, sets, counts(counted[s.name])) for s in chosen]
        )

    def commit(self) -> None:
        """The fingerprint is the same for the same records and settings, wherever the files lay."""
        checksum = sum(shard.index.checksum for shard in self.shards.values()) % 2**63
        rows = [sum(f.rows for f in self.manifest.files if f.table == name) for name in ("frames", "samples")]
        described = msgspec.to_builtins([checksum, self.manifest.settings, self.manifest.sets, rows], str_keys=True)
        self.manifest.fingerprint = hashlib.sha256(msgspec.json.encode(described, order="sorted")).hexdigest()[:16]
        self.transaction.commit()

    def _how(self, names: Iterable[str] | None = None) -> tasks.Build:
        manifest = self.manifest
        configs = {name: manifest.sets[name].config for name in names or manifest.sets}
        return tasks.Build(manifest.settings, manifest.moved, frozenset(manifest.removed), configs)

    def _link(
        self, new: set[str], wanted: Iterable[int], reread: str | None = None, anew: Collection[str] = ()
    ) -> set[str]:
        """Settle the `new` shards' records with the lake's, and the families that have a `wanted` link.

        Returns the raw files that turned out to have been moved.
        """
        shards, asked = list(self.shards.values()), np.sort(np.fromiter(wanted, np.int64))
        count = sum(file.rows for file in self.manifest.files if file.table == "_links" and file.shard in new)
        parts = math.ceil(count / _LINKS_PER_TASK) or 1
        work = [partial(link.find, self.stage.lake, shards, new, asked, part, parts) for part in range(parts)]
        found = self._here_or_there("Finding related records", work, _LINK_S * count)
        alone = np.concatenate([families for _, families in found])
        lots = links.related(*links.joined(each for each, _ in found), alone, _FAMILIES_PER_TASK)
        seconds = _FAMILY_S * sum(map(len, lots))
        # Only the first round has records that were read in this run, which alone `reread` is given with.
        fresh = new if reread else set()
        settle = partial(link.settle, self.stage, new=fresh, reread=reread, anew=anew, most_s=max(seconds, 0.2) ** 0.5)
        results = self._here_or_there(
            "Pairing records", [partial(settle, _by_shard(shards, lot)) for lot in lots], seconds
        )
        for result in results:
            self._spoilt |= result.spoilt
            for name, gone in result.gone.items():
                shard = self.shards[name]
                shard.gone, shard.confirmed = (
                    np.append(shard.gone, gone),
                    np.append(shard.confirmed, result.confirmed[name]),
                )
        self._drop({shard.name for shard in shards if len(shard.gone) == shard.index.families})
        self._add(file for result in results if not result.relinked for file in result.files)
        if again := self._add(file for result in results if result.relinked for file in result.files):
            self._link(again, ())
        return {file for result in results for file in result.vacated}

    def _build(self) -> None:
        unbuilt = [shard for shard in self.shards.values() if not shard.index.built]
        total = sum(shard.index.seconds for shard in unbuilt)
        width, batches = self.runner.width(total) if unbuilt else 1, []
        for alike in grouped(unbuilt, lambda shard: shard.index.sort).values():
            alike.sort(key=lambda shard: shard.index.first)
            costs = [shard.index.seconds for shard in alike]
            least = math.ceil(sum(shard.index.families for shard in alike) / MATCHES_PER_SHARD)
            batches += portions(alike, costs, max(round(width * sum(costs) / total), least), MATCHES_PER_SHARD)
        batches.sort(key=lambda batch: -sum(shard.index.seconds for shard in batch))
        work: list[Callable[[], list[TableFile]]] = [
            partial(
                tasks.build, self.stage, batch, self._how(), self._spoilt & {p for s in batch for p in s.index.packs}
            )
            for batch in batches
        ]
        changed = {s.name: s for s in self.shards.values() if s.index.built and len(s.gone) + len(s.confirmed)}
        replaced = [
            file
            for file in self.manifest.files
            if (shard := changed.get(str(file.shard))) and (len(shard.gone) or file.table in _BOOK_KEEPING)
        ]
        for name, files in grouped(replaced, lambda file: str(file.shard)).items():
            pruned = [(file, self.transaction.path(file)) for file in files if file.table not in _BOOK_KEEPING]
            work.append(partial(tasks.prune, self.stage, changed[name], pruned))
        names = {file.name for file in replaced}
        self.transaction.drop(lambda file: file.name in names)
        self._drop({shard.name for shard in unbuilt})
        self._run("Building tables", work)

    def _moves(self) -> dict[str, str]:
        """Only the matches of a game, mode and depth that may lack a split are looked at."""
        if self.manifest.settings.cutoffs:  # dates are never overruled: an empty split is what the user asked for
            return {}
        files = [file for file in self.manifest.files if file.table == "matches" and file.rows]
        counts: Counter[tuple[str | None, ...]] = Counter()
        for file in files:
            for tally in file.tallies:
                counts[file.partitions["game"], *tally.key[:3]] += tally.count
        few = {
            key[:3] for key in counts if any(counts[*key[:3], split] <= len(self.manifest.moved) for split in SPLITS)
        }
        files = [f for f in files if any((f.partitions["game"], *tally.key[:2]) in few for tally in f.tallies)]
        wanted = pc.scalar(False)
        for game, mode, depth in few:
            wanted |= (pc.field("game") == game) & (pc.field("mode") == mode) & (pc.field("depth") == depth)
        return moves(self.transaction.dataset("matches", files).to_table(["game", "mode", "match_id", "depth"], wanted))

    def _here_or_there(self, label: str, work: Sequence[Callable[[], T]], seconds: float) -> list[T]:
        return [task() for task in work] if seconds < _HERE_S else self.runner.run(label, work)

    def _run(self, label: str, work: Sequence[Callable[[], list[TableFile]]]) -> None:
        self._add(file for files in self.runner.run(label, work) for file in files)

    def _add(self, given: Iterable[TableFile]) -> set[str]:
        files = list(given)
        self.manifest.files += files
        return self._note(files)

    def _note(self, files: Sequence[TableFile]) -> set[str]:
        path, own = self.transaction.path, {file.shard: file for file in files if file.table == "_links"}
        shards = [Shard(str(f.shard), path(f), path(own[f.shard]), f.index) for f in files if f.index]
        self.shards |= {shard.name: shard for shard in shards}
        return {shard.name for shard in shards}

    def _drop(self, names: set[str]) -> None:
        self.transaction.drop(lambda file: file.shard in names)
        self.shards = {name: shard for name, shard in self.shards.items() if name not in names}


def _by_shard(shards: Sequence[Shard], lot: np.ndarray) -> list[tuple[Shard, np.ndarray]]:
    lot = np.sort(lot)
    runs = np.split(lot, np.flatnonzero(np.diff(lot >> 32)) + 1)
    return [(shards[run[0] >> 32], run & 0xFFFFFFFF) for run in runs]


def _rates(class_counts: ds.Dataset, config: SamplingConfig) -> Rates:
    return fit_rates(class_counts.to_table(), config)

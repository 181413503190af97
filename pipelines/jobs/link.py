"""The second stage: finding the records that belong with others elsewhere in the lake, and settling what they are."""

import functools
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.lake import catalog, links
from kingmaker.pipelines.lake.catalog import Shard
from kingmaker.pipelines.lake.layout import CatalogEntry
from kingmaker.pipelines.lake.manifest import TableFile
from kingmaker.pipelines.lake.shards import Staging
from kingmaker.pipelines.match.model import Array

_NEVER = -(2**31)  # the revision of a record that its file never held


def find(
    lake: str, shards: Sequence[Shard], new: Collection[str], wanted: Array, part: int, parts: int
) -> tuple[links.Links, Array]:
    """In one part of the hashes: the links that new shards share with others, and the families with a `wanted` link."""

    def links_in(number: int, known: Array | None = None) -> tuple[links.Links, Array]:
        table = catalog.read_table(lake, shards[number].links)
        hashes, families = table["link"].to_numpy(), table["family"].to_numpy()
        own = ((hashes >> 2) % parts == part) & ~np.isin(families, shards[number].gone)
        hashes, families = hashes[own], number << 32 | families[own].astype(np.int64)
        kept = links.between_families(hashes) if known is None else links.among(hashes, known)
        return (hashes[kept], families[kept]), families[links.among(hashes, wanted)]

    is_new = grouped(range(len(shards)), lambda number: shards[number].name in new)
    with ThreadPoolExecutor(8 if "://" in lake else 1) as pool:
        found = list(pool.map(links_in, is_new.get(True, ())))
        known = np.sort(np.concatenate([np.empty(0, np.int64), *(hashes for (hashes, _), _ in found)]))
        found += pool.map(functools.partial(links_in, known=known), is_new.get(False, ()))
    asked = np.concatenate([np.empty(0, np.int64), *(families for _, families in found)])
    return links.shared(*links.joined(each for each, _ in found)), asked


@dataclass
class Settled:
    files: list[TableFile] = field(default_factory=list)  # of new shards, with the matches that must be built anew
    gone: dict[str, Array] = field(default_factory=dict)  # by shard
    confirmed: dict[str, Array] = field(default_factory=dict)
    vacated: set[str] = field(default_factory=set)  # raw files that were moved
    spoilt: set[str] = field(default_factory=set)  # packs of this run that hold records which the lake had
    relinked: bool = False  # a record now seeks what it did not before


def settle(
    stage: Staging,
    lot: Sequence[tuple[Shard, Array]],
    new: Collection[str],
    reread: str | None,
    anew: Collection[str],
    most_s: float,
) -> Settled:
    """These families of these shards. `reread` is a table of the files read again, and `anew` keys to build anyway."""
    before = {
        (shard.name, family[0].family): family
        for shard, numbers in lot
        for family in shard.families(stage.lake, numbers)
    }
    keys = {place: family[0].key for place, family in before.items()}
    had = {link for family in before.values() for entry in family for link in links.links_of(entry)}
    fresh, old = ([e for (name, _), f in before.items() if (name in new) == side for e in f] for side in (True, False))
    merger = _Merger(old, _reread(stage, reread, old))
    families = catalog.paired(merger.merged(fresh))
    result = Settled(vacated=merger.vacated, spoilt=merger.spoilt)
    homes = {frozenset(map(id, family)): place for place, family in before.items()}
    changed, stay = [], set()
    for family in families:
        home, key = homes.get(frozenset(map(id, family))), family[0].key
        if home and keys[home] == key and key not in anew and merger.altered.isdisjoint(map(id, family)):
            stay.add(home)
        else:
            changed.append(family)
    for name, places in grouped(before, lambda place: place[0]).items():
        result.gone[name] = np.array([place[1] for place in places if place not in stay], np.int64)
        rows = [e.row for place in places if place in stay for e in before[place] if id(e) in merger.confirmed]
        result.confirmed[name] = np.array(rows, np.int64)
    result.relinked = any(
        link & links.SEEKS and link not in had for family in changed for e in family for link in links.links_of(e)
    )
    result.files = catalog.unbuilt(stage, catalog.cut(changed, most_s))
    return result


def _reread(stage: Staging, path: str | None, old: Sequence[CatalogEntry]) -> dict[str, tuple[int, bool]]:
    if path is None or not old:
        return {}
    rows = catalog.read_table(stage.lake, path).filter(pc.field("file").isin(list({entry.file for entry in old})))
    return {row["file"]: (row["revision"], row["has_records"]) for row in rows.to_pylist()}


class _Merger:
    """What the lake had, and what this run read, as one list in which nothing stands twice."""

    def __init__(self, old: Sequence[CatalogEntry], reread: Mapping[str, tuple[int, bool]]) -> None:
        self._old, self._reread = {id(entry): entry for entry in old}, reread
        self.confirmed: set[int] = set()
        self.altered: set[int] = set()
        self.vacated: set[str] = set()
        self.spoilt: set[str] = set()
        self._exists = functools.cache(_exists)

    def merged(self, fresh: Sequence[CatalogEntry]) -> list[CatalogEntry]:
        at_path = {(entry.path, entry.digest): entry for entry in self._old.values()}
        fresh = [entry for entry in fresh if not self._is_confirmed(at_path.get((entry.path, entry.digest)), entry)]
        alike = grouped(self._old.values(), lambda entry: entry.digest)
        versions = grouped(self._old.values(), lambda entry: (entry.path, entry.key))
        namesakes = grouped(self._old.values(), _namesake)
        added = []
        for entry in fresh:
            same = [each for each in alike.get(entry.digest, ()) if each.path != entry.path]
            if left := next(filter(self._has_left, same), None):
                self._move(left, entry, versions[left.path, left.key])
                continue
            if stored := next((each for each in same if each.pack), None):  # a copy needs no bytes of its own
                self._spoil(entry)
                self.altered.add(id(entry))
                entry.pack, entry.offset, entry.length = stored.pack, stored.offset, stored.length
            for each in namesakes.pop(_namesake(entry), ()) if entry.key else ():
                if each.reader != entry.reader and not self._exists(each.file):
                    # Likely moved since other readers read it. It is kept, but as no file that could be a duplicate.
                    each.file, each.path, each.revision = entry.file, entry.path, _NEVER
                    self.altered.add(id(each))
            added.append(entry)
        return [entry for entry in self._old.values() if not self._is_superseded(entry)] + added

    def _is_confirmed(self, same: CatalogEntry | None, entry: CatalogEntry) -> bool:
        """A file that went back to an earlier content, or that other readers have read, counts as new."""
        if same is None or id(same) not in self._old:
            return False
        if same.revision != entry.revision - 1 or same.reader != entry.reader:
            del self._old[id(same)]
            return False
        same.revision = entry.revision
        self.confirmed.add(id(same))
        self._spoil(entry)
        return True

    def _has_left(self, entry: CatalogEntry) -> bool:
        if id(entry) in self.confirmed or id(entry) in self.altered:
            return False
        return entry.file in self._reread or not self._exists(entry.file)

    def _move(self, left: CatalogEntry, entry: CatalogEntry, versions: Sequence[CatalogEntry]) -> None:
        """With what the file held of that match before."""
        if left.file not in self._reread:
            self.vacated.add(left.file)
        self._spoil(entry)
        shift, left.reader, left.name = entry.revision - left.revision, entry.reader, entry.name
        for each in versions if left.key and left.file not in self._reread else (left,):
            if id(each) not in self.altered:
                each.file, each.path, each.revision = entry.file, entry.path, each.revision + shift
                self.altered.add(id(each))

    def _is_superseded(self, entry: CatalogEntry) -> bool:
        """A record outlives its file's change, unless it was the stub of a log, or is all that new readers replace."""
        if entry.file not in self._reread or id(entry) in self.confirmed or id(entry) in self.altered:
            return False
        revision, has_records = self._reread[entry.file]
        return not entry.part or (has_records and (entry.provisional or entry.revision == revision))

    def _spoil(self, entry: CatalogEntry) -> None:
        if entry.pack:
            self.spoilt.add(entry.pack)


def _namesake(entry: CatalogEntry) -> tuple[str | None, ...]:
    return entry.key, entry.part, entry.path.rpartition("/")[2]


def _exists(location: str) -> bool:
    filesystem, path = paths.resolve(location)
    try:
        return bool(filesystem.get_file_info(path).is_file)
    except OSError:  # it cannot be told, as where only other machines have that store
        return True

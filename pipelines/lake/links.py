"""Finding the records of different shards that may belong together, from eight bytes for each thing that they share.

A link is the hash of a key, name or signature. Two families are related where they have one link, and one of them
seeks by it: a timeline without an id seeks a match of its name, while matches of one name are nothing to each other.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import xxhash

from kingmaker.pipelines.ingest.sources.record import HEADER, PIECE
from kingmaker.pipelines.lake.layout import SCHEMAS, CatalogEntry
from kingmaker.pipelines.match.model import Array

OFFERS, SEEKS = 0, 1  # a link's lowest bit
_FILE = 2  # a link that is only ever looked up

Links = tuple[Array, Array]  # sorted links, and each one's family, as the shard's number << 32 | the family's


def key_link(key: str) -> int:
    return _hashed(key) | SEEKS


def file_link(file: str) -> int:
    return _hashed(file) | _FILE


def links_of(entry: CatalogEntry) -> Iterator[int]:
    yield file_link(entry.file)
    for key in {entry.key, entry.own_key}:
        if key:
            yield key_link(key)
    if entry.part is None or entry.key is None:  # so that it is known again when its file is moved
        yield entry.digest & ~3 | SEEKS
    if entry.part == PIECE and entry.name:
        yield _hashed(entry.name) | SEEKS
    elif entry.part == HEADER or entry.own_key is None:
        if entry.name:
            yield _hashed(f"{entry.source} {entry.name}") | (entry.part != HEADER)
        if entry.signature and (entry.part == HEADER or not entry.by_name):
            yield _hashed(entry.signature) | (entry.part != HEADER)


def links_table(entries: Sequence[CatalogEntry]) -> pa.Table:
    links, families = zip(*sorted({(link, entry.family) for entry in entries for link in links_of(entry)}), strict=True)
    return pa.table([list(links), list(families)], schema=SCHEMAS["_links"])


def joined(parts: Iterable[Links]) -> Links:
    links, families = (np.concatenate(each) for each in zip((np.empty(0, np.int64),) * 2, *parts, strict=True))
    order = np.argsort(links, kind="stable")
    return links[order], families[order]


def between_families(links: Array) -> Array:
    return links & _FILE == 0


def among(links: Array, wanted: Array) -> Array:
    """Which links have one of the `wanted` hashes, which are sorted, whether they seek by it or not."""
    if not len(wanted):
        return np.zeros(len(links), bool)
    return wanted[np.searchsorted(wanted, links & ~SEEKS).clip(max=len(wanted) - 1)] >> 1 == links >> 1


def shared(links: Array, families: Array) -> Links:
    """Those of the hashes that are sought, and lie in several shards."""
    if not len(links):
        return links, families
    starts = np.flatnonzero(np.diff(links >> 1, prepend=-1))
    spread = np.maximum.reduceat(families >> 32, starts) > np.minimum.reduceat(families >> 32, starts)
    kept = np.repeat(spread & (np.maximum.reduceat(links & SEEKS, starts) > 0), np.diff(starts, append=len(links)))
    return links[kept], families[kept]


def related(links: Array, families: Array, alone: Array, most: int) -> list[Array]:
    """These families and those `alone`, in lots of about `most`. Related ones are in one lot, and neighbours too."""
    nodes = np.union1d(families, alone)
    labels = np.arange(len(nodes))
    if len(links):
        from scipy.sparse import coo_array, csgraph  # slow to import, and most runs have no use for it

        places, alike = np.searchsorted(nodes, families), np.flatnonzero(np.diff(links >> 1) == 0)
        graph = coo_array((np.ones(len(alike), bool), (places[alike], places[alike + 1])), (len(nodes),) * 2)
        labels = csgraph.connected_components(graph, directed=False)[1]
    order = np.argsort(labels, kind="stable")
    ends = np.unique(np.searchsorted(labels[order], labels[order][most::most], "right"))
    return [lot for lot in np.split(nodes[order], ends) if len(lot)]


def _hashed(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 3 << 2

"""Which match each record belongs to, from the records' labels alone."""

from collections.abc import Hashable, Sequence
from functools import partial

import msgspec

from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.sources.record import BODY, HEADER, PIECE, Record


class RecordKey(msgspec.Struct, kw_only=True, gc=False):
    """A record without its match data, and where it was found."""

    path: str
    revision: int = 0  # how many times the file had changed before this was read from it
    run: int = 0  # the lake's run that read it
    place: int = 0  # among its file's records
    source: str | None = None
    part: str | None = None
    name: str | None = None
    signature: str | None = None
    realm: str | None = None
    own_key: str | None = None  # `game/match_id`, where the record says so itself
    key: str | None = None  # as `pair` sets it; None for a half whose other half is unknown
    by_name: bool = False  # whether its name alone found that other half

    def describe(self, record: Record) -> None:
        match = record.match
        self.source, self.part, self.name, self.signature = match.source, record.part, record.name, record.signature
        self.realm = record.realm
        self.key = self.own_key = f"{match.game}/{match.match_id}" if match.match_id else None


def pair(labels: Sequence[RecordKey]) -> None:
    """Set each label's `key`. The result does not depend on the labels' order."""
    for label in labels:
        # A key outlasts the namesake that it was changed for, and format 2's lone frames cannot be paired again.
        if not label.realm and (label.own_key or label.part != PIECE):
            label.key = label.own_key
    for namesakes in grouped((label for label in labels if label.realm), lambda label: label.own_key).values():
        for label in namesakes if len({label.realm for label in namesakes}) > 1 else ():
            label.key = (label.own_key or "").replace("/", f"/{label.realm}_", 1)
    parts = [label for label in labels if label.source == kaiwu.NAME and (label.signature or "").startswith("[")]
    for stream in grouped(parts, lambda label: label.name).values():
        spans = [kaiwu.span_of(label.signature or "") for label in stream]
        episodes = kaiwu.episodes_of([label.path for label in stream], spans, [label.revision for label in stream])
        for label, episode in zip(stream, episodes, strict=True):
            label.key = f"{episode.game}/{episode.match_id}"
    halves = [label for label in labels if label.part == HEADER or (label.part == BODY and label.own_key is None)]
    for group in grouped(halves, lambda label: (label.source, label.name)).values():
        if group[0].name and len(group) > 1:
            _pair_by_name(group)
    for label in halves:
        label.by_name = label.part == BODY and label.key is not None
    for group in grouped(halves, lambda label: (label.source, label.signature)).values():
        if group[0].signature:
            _pair_if_certain(group)


def _pair_by_name(group: list[RecordKey]) -> None:
    """Names can repeat, so the nearest folders pair first, and a header that has its body takes no other."""
    if len({label.own_key and label.key for label in group}) == 2 and any(
        label.own_key and label.own_key.partition("/")[2] == label.name for label in group
    ):
        _pair_if_certain(group)
        return
    for depth in range(max(label.path.count("/") for label in group), -1, -1):
        for by_revision in (True, False):
            for near in grouped(group, partial(_neighbourhood, depth, by_revision)).values():
                _pair_if_certain(near)
        taken = {label.key for label in group if label.part == BODY and label.key}
        group = [label for label in group if label.key not in taken]
        if all(label.key for label in group):
            return


def _neighbourhood(depth: int, by_revision: bool, label: RecordKey) -> Hashable:
    return *label.path.split("/")[:-1][:depth], by_revision and label.revision


def _pair_if_certain(group: list[RecordKey]) -> None:
    keys = {label.key for label in group if label.part == HEADER}
    if len(keys) == 1:
        for label in group:
            label.key = label.key or next(iter(keys))

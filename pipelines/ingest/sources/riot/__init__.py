"""League of Legends: Riot's match and timeline documents, apart or one inside the other."""

import re
from typing import Any

import msgspec

from kingmaker.pipelines.base.paths import folder, stem
from kingmaker.pipelines.ingest.sources.record import BODY, HEADER, Record, Wrapped

from .matches import NAME as NAME, header_record
from .messages import DECODER, Metadata
from .timelines import join as join, timeline_record

KEYS = ("gameCreation", "gameDuration", "participantFrames", "frameInterval")

_HALVES = {HEADER: b"gameDuration", BODY: b"participantFrames"}
_FILLER = re.compile(r"match(es)?|time_?lines?|info|data|details?|[\W_]", re.IGNORECASE)


def read(document: bytes, path: str) -> list[Record]:
    """The match, its timeline, or both where one was saved inside the other."""
    decoded = DECODER.decode(document)
    info = decoded.info or decoded
    metadata = decoded.metadata or Metadata()
    # Spelled many ways: 123.json beside timeline/123.json or 123_timeline.json, or 123/match.json.
    name = _FILLER.sub("", stem(path)) or stem(folder(path))
    records = []
    if info.gameDuration is not None and (info.frames is None or info.participants):
        records.append(header_record(info, metadata, name))
    if info.frames is not None:
        records.append(timeline_record(info.frames, metadata.matchId, name))
    if not records:
        raise Wrapped
    other = BODY if records[0].part == HEADER else HEADER
    if len(records) == 1 and _mentions(document, other):
        records += _inside(document, other, path)[:1]
        if len(records) == 1 and other == BODY:
            records[0].notice = "it holds a timeline in a shape that is not read; save that as the API sent it"
    return bound(records)


def without_filler(path: str) -> str:
    """The same for the paths of a match and its timeline, as people name them."""
    return _FILLER.sub("", f"{folder(path)}/{stem(path)}")


def bound(records: list[Any]) -> list[Any]:
    """A match and a timeline without an id that are saved in one document belong together."""
    halves = {each.part: each for each in records if isinstance(each, Record) and each.match.source == NAME}
    if len(records) == len(halves) == 2 and not halves[BODY].match.match_id:
        halves[BODY].match.match_id, halves[BODY].realm = halves[HEADER].match.match_id, halves[HEADER].realm
    return records


def _mentions(document: bytes, part: str) -> bool:
    """A timeline's frames, which are nearly all of it, need no searching for its match."""
    if part == BODY:
        return _HALVES[BODY] in document
    first, last = document.find(_HALVES[BODY]), document.rfind(_HALVES[BODY])
    return _HALVES[HEADER] in document[:first] or _HALVES[HEADER] in document[last:]


def _inside(document: bytes, part: str, path: str) -> list[Record]:
    found = []
    for child in map(bytes, msgspec.json.decode(document, type=dict[str, msgspec.Raw]).values()):
        if _HALVES[part] in child and child.startswith((b"{", b"[")):
            child = child if child.startswith(b"{") else b'{"frames":%b}' % child
            try:
                found += [record for record in read(child, path) if record.part == part]
            except Wrapped:
                found += _inside(child, part, path)
            except msgspec.ValidationError:
                continue
    return found

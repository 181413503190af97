"""From a file's bytes to records, telling the format from the content. Nothing in a file can make this raise."""

import codecs
import contextlib
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.ingest.files import unpacking
from kingmaker.pipelines.ingest.files.listing import RawFile
from kingmaker.pipelines.ingest.sources import SOURCES, kaiwu, riot, tick_dump
from kingmaker.pipelines.ingest.sources.record import Record, Wrapped
from kingmaker.pipelines.ingest.timelines import reader as timelines
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.ingest.timelines.files import starts_json_rows

_OWNERS = {key.encode(): source for source in SOURCES.values() for key in source.KEYS}
_KEY = re.compile(rb'"(%b)"\s*:' % b"|".join(_OWNERS))
_QUOTED_KEY = re.compile(rb"""(?:\\"|')(?:%b)(?:\\"|')\s*:""" % b"|".join(_OWNERS))
_MONGO_NUMBER = re.compile(rb'\{\s*"\$number(?:Long|Int|Double|Decimal)"\s*:\s*"(-?\d[\d.eE+-]*)"\s*\}')
_AS_SENT = "save the response as the service sent it: in Python with json.dump, from MongoDB with mongoexport"
_ERROR = re.compile(rb'"(error|errorCode|status_code|code|returnCode)"\s*:')
_ERROR_BYTES, _FIRST_LINE_BYTES = 4096, 16 << 20
_LINES = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_CHILDREN = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])
_SEQUENCE = msgspec.json.Decoder(msgspec.Raw)
_NOT_FINITE = re.compile(rb"(?<=[:,\[\s])-?(?:NaN|Infinity)(?=\s*[,\]}])")

Parsed = Record | Rejected


def file_records(file: RawFile, tables: TableConfig = NO_SETTINGS) -> Iterator[tuple[str, Parsed]]:
    """At least one record or reject for each plain file within `file`, with that file's path."""
    for path, member in unpacking.members(file):
        for found in (member,) if isinstance(member, Rejected) else stream_records(member, path, tables):
            yield path, found


def divisible(file: RawFile) -> bool:
    """Whether it is plain JSON Lines of documents, which can be read from any line on."""
    with contextlib.suppress(OSError, Rejected), unpacking.opened(file) as stream:
        first = stream.readline(_FIRST_LINE_BYTES).removeprefix(codecs.BOM_UTF8).strip()
        is_flat = not _KEY.search(first) or starts_json_rows(first[:8192], NO_SETTINGS)
        return first[:1] + first[-1:] == b"{}" and not is_flat
    return False


def range_records(file: RawFile, start: int, size: int) -> Iterator[tuple[str, Parsed]]:
    """Of the lines that begin in these bytes of a divisible file."""
    path = printable(file.path)
    with unpacking.opened(file) as stream:
        stream.seek(max(start - 1, 0))
        size -= len(stream.readline(size + 1)) - 1 if start else 0
        data = stream.read(size) if size > 0 else b""
        if data and not data.endswith(b"\n"):
            data += stream.readline(limits.DOCUMENT_BYTES)
    for found in stream_records(io.BufferedReader(io.BytesIO(data)), path, part=True) if data.strip() else ():
        if isinstance(found, Rejected) and start:
            found = Rejected(found.reason, f"after byte {start:,}, {found.detail}", found.match_id)
        yield path, found


def stream_records(
    stream: io.BufferedReader, path: str, tables: TableConfig = NO_SETTINGS, part: bool = False
) -> Iterator[Parsed]:
    """`part` where the stream is only some of a file's lines."""
    log = kaiwu.Log(whole=not part)
    rejects: dict[tuple[str, str | None], list[Any]] = {}  # one for each kind of fault, however many lines have it
    halves: Counter[str] = Counter()
    try:
        for found in _parsed(stream, f"{path}.jsonl" if part else path, tables):
            if isinstance(found, Record) and found.match.source == riot.NAME:
                halves[found.part] += 1
                if part or halves[found.part] > 2:  # two already show that the file's name is no one match's
                    found.name = None
            if isinstance(found, Rejected):
                rejects.setdefault((found.reason, found.match_id), [found, 0])[1] += 1
            else:
                yield from (found,) if isinstance(found, Record) else log.add(found)
    except Rejected as error:
        yield error
    except unpacking.DAMAGE as error:
        yield unpacking.damaged(error)
    yield from log.close()
    for reject, count in rejects.values():
        more = f" ({count - 1:,} more like it)" if count > 1 else ""
        yield Rejected(reject.reason, reject.detail + more, reject.match_id)


def _parsed(stream: io.BufferedReader, path: str, tables: TableConfig) -> Iterator[Any]:
    if stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's `>` writes
        stream = io.BufferedReader(io.BytesIO(unpacking.whole(stream).decode("utf-16", "replace").encode()))
    head, as_lines = stream.peek(8192)[:8192], _LINES.search(path)
    is_json = as_lines or head.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in b"{["
    if not is_json or starts_json_rows(head, tables):
        yield from _table(unpacking.whole(stream), path, tables)
        return
    lines = _lines(stream)
    number, first = next(lines, (0, b""))
    if not first:
        raise Rejected("empty_file", "the file is empty; download it again or remove it")
    if first[:1] + first[-1:] not in (b"{}", b"[]") and (not as_lines or first == b"{" or first.startswith(b"[")):
        yield from text_contents(unpacking.whole(stream, first + b"\n"), path)
        return
    several = bool(stream.peek(1).strip())
    unusable = 0
    while first:
        for found in text_contents(first, path):
            unusable = unusable + 1 if isinstance(found, Rejected) else 0
            if isinstance(found, Rejected) and several:
                found = Rejected(found.reason, f"line {number}: {found.detail}", found.match_id)
            yield found
        if unusable >= limits.UNUSABLE_LINES:
            raise Rejected("over_limit", f"{unusable:,} unusable lines in a row; nothing past line {number} was read")
        number, first = next(lines, (0, b""))


def _table(data: bytes, path: str, tables: TableConfig) -> list[Any]:
    if found := _guarded(timelines.records, data, tables):
        return found if isinstance(found, list) else [found]
    if data.startswith(b"PAR1"):
        return [_guarded(tick_dump.read_rows, data, path)]
    if _QUOTED_KEY.search(data[:8192]):
        return [_no_match(data[:8192])]
    raise Rejected("unknown_format", "not JSON, a timeline table, Parquet or an archive; move it out of the input")


def _lines(stream: io.BufferedReader) -> Iterator[tuple[int, bytes]]:
    number = last = 0
    while line := stream.readline(limits.DOCUMENT_BYTES + 1):
        number += 1
        if len(line) > limits.DOCUMENT_BYTES:
            raise unpacking.too_large()
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            last = number
            yield number, line
        elif number - last > limits.UNUSABLE_LINES:
            raise Rejected("over_limit", f"{limits.UNUSABLE_LINES:,} empty lines in a row; remove them")


def text_contents(text: bytes, path: str) -> Iterator[Any]:
    """One document, or several end to end as `curl >>` and `jq` leave them, with Python's NaN taken for null."""
    for found in _document(text, path):
        if _is(found, "bad_json"):
            documents = _guarded(_SEQUENCE.decode_lines, _NOT_FINITE.sub(b"null", text))
            if not isinstance(documents, Rejected):
                for document in documents:
                    yield from _document(bytes(document), path)
                return
        yield found


def _document(document: bytes, path: str, depth: int = 0) -> Iterator[Any]:
    """What the document holds: a record or step, several inside an array or a user's wrapper, or a reject."""
    key = _KEY.search(document)
    found = None
    if key and document.startswith(b"{"):
        found = _guarded(_OWNERS[key[1]].read, document, path)
        if found is not None and not _is(found, "bad_document"):
            yield from found if isinstance(found, list) else (found,)
            return
        if found and (plain := _MONGO_NUMBER.sub(rb"\1", document)) != document:
            yield from _document(plain, path, depth)
            return
    if key and depth >= limits.WRAPPER_NESTING:
        yield Rejected("over_limit", f"the match lies over {limits.WRAPPER_NESTING} levels deep; save it on its own")
        return
    children = _guarded(_CHILDREN.decode, document)
    if isinstance(children, Rejected):
        yield children
        return
    inside = [
        each
        for child in (() if not key else children if isinstance(children, list) else children.values())
        if isinstance(children, list) or _KEY.search(child)
        for each in _document(bytes(child), path, depth + 1)
    ]
    if isinstance(children, dict) or any(isinstance(each, kaiwu.Step) for each in inside):  # one view may be empty
        inside = [each for each in inside if not (_is(each, "not_a_match") or (found and _is(each, "over_limit")))]
    if any(not isinstance(each, Rejected) for each in inside) or (inside and found is None):
        yield from riot.bound(inside)
    else:
        # Another service's document can use a source's key deep inside. Only the source's own are called faulty.
        ours = inside or any(name.encode() in _OWNERS for name in children if isinstance(name, str))
        yield found if found and ours else _no_match(document)


def _is(found: Any, reason: str) -> bool:
    return isinstance(found, Rejected) and found.reason == reason


def _no_match(document: bytes) -> Rejected:
    if _QUOTED_KEY.search(document):
        return Rejected("bad_json", f"the match is saved as text within text; {_AS_SENT}")
    if len(document) < _ERROR_BYTES and _ERROR.search(document):
        return Rejected("error_body", "this is the service's error message, not a match; download the match again")
    return Rejected("not_a_match", "JSON, but no match in a known format; move it out of the input")


def _guarded(read: Callable[..., Any], data: bytes, *more: Any) -> Any:
    try:
        return read(data, *more)
    except Wrapped:
        return None
    except Rejected as error:
        return error
    except RecursionError:
        return Rejected("over_limit", "the JSON is nested too deeply to be a match; move it out of the input")
    except msgspec.ValidationError as error:
        return Rejected("bad_document", f"{error}; mend that field, or {_AS_SENT}")
    except UnicodeDecodeError as error:
        return Rejected("bad_json", f"{error}; save the file as UTF-8")
    except msgspec.DecodeError as error:
        cut_short = "truncated" in str(error) or not data.rstrip().endswith((b"}", b"]"))
        return Rejected("bad_json", f"{error}; {'it is cut short: download it again' if cut_short else _AS_SENT}")
    except MemoryError:
        raise
    except Exception as error:  # one odd file among millions must not stop the job
        return Rejected("bad_document", f"{type(error).__name__}: {error}; {_AS_SENT}")

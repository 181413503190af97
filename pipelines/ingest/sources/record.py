"""What a reader makes of one document, the number types that it decodes into, and the bytes that the lake stores."""

import struct
from collections.abc import Iterable
from itertools import starmap
from typing import Annotated, Any

import msgspec
import numpy as np
import xxhash

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.match.model import Array, Match

Int = Annotated[int, msgspec.Meta(ge=-int(limits.MAGNITUDE), le=int(limits.MAGNITUDE))]
Number = Annotated[float, msgspec.Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]

_YEAR_2005, _YEAR_2100 = 1_104_537_600, 4_102_444_800

# A match is one `whole` record, a `header` and its `body`, or any number of `piece`s.
WHOLE, HEADER, BODY, PIECE = "whole", "header", "body", "piece"


class Record(msgspec.Struct):
    """All or part of a match. `match.match_id` is empty where the document does not say which match it is of."""

    match: Match
    part: str = WHOLE
    # What finds such a document's other parts: a name from its path, and a signature from its content.
    name: str | None = None
    signature: str | None = None
    # Too little of a growing log to have its final id: reading the file again replaces it.
    provisional: bool = False
    # The reason and detail, where the document itself shows that the models do not fit the match.
    refusal: tuple[str, str] | None = None
    realm: str | None = None  # where the id is unique only within one, such as a Riot platform
    notice: str | None = None  # for the user, once for each file


class Wrapped(Exception):
    """The document has a source's keys, but deeper down than the source puts them."""


class Message(msgspec.Struct, gc=False):
    """A part of a source's document. Only the fields named are decoded; the rest is skipped."""


def unix_seconds(moment: float | None) -> int | None:
    """From seconds or milliseconds; None for a time at which no match was played."""
    seconds = moment / 1000 if moment and 1e11 < moment < 1e14 else moment
    return int(seconds) if seconds and _YEAR_2005 < seconds < _YEAR_2100 else None


def text_id(value: str | int | None) -> str | None:
    """Sources write 0 for none."""
    return None if value in (None, "", 0, "0") else str(value)


def side(value: int | None, blue: int, red: int) -> int | None:
    return 0 if value == blue else 1 if value == red else None


def matrix(rows: Iterable[tuple[float, ...]], width: int) -> Array:
    """float64 [rows, width], several times faster than NumPy makes it: no Python code runs for a row."""
    return np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows))).reshape(-1, width)


def _pack(array: np.ndarray) -> Any:
    """A record is MessagePack, with each array as `[dtype, shape, data]`."""
    return array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _unpack(kind: Any, packed: Any) -> np.ndarray:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)


encode = msgspec.msgpack.Encoder(enc_hook=_pack).encode
decode = msgspec.msgpack.Decoder(Record, dec_hook=_unpack).decode


def digest(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) >> 1

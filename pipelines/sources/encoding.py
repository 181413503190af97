"""A record as bytes: MessagePack, with each array as `[dtype, shape, data]`. The lake stores these."""

from typing import Any

import msgspec
import numpy as np
import xxhash

from pipelines.sources.record import Record


def _pack(array: np.ndarray) -> Any:
    return array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _unpack(kind: Any, packed: Any) -> np.ndarray:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)


encode = msgspec.msgpack.Encoder(enc_hook=_pack).encode
decode = msgspec.msgpack.Decoder(Record, dec_hook=_unpack).decode


def digest(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) >> 1

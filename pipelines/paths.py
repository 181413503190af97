"""Local paths and URIs behind one `pyarrow.fs` interface."""

import functools
import os
import re

import pyarrow as pa
from pyarrow import fs

from pipelines.errors import KingmakerError


def absolute(location: str | os.PathLike[str]) -> str:
    """A name that means the same in every process, whatever its working directory."""
    text = os.fspath(location)
    # Locations are stored in the lake and in MLflow, and shown in messages.
    if re.match(r"\w+://[^/:]*:.*@|s3://[^/]*@", text):
        raise KingmakerError("a location must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    return text.rstrip("/") if "://" in text else os.path.abspath(os.path.expanduser(text))


def resolve(location: str | os.PathLike[str]) -> tuple[fs.FileSystem, str]:
    text = absolute(location)
    if "://" not in text:
        return fs.LocalFileSystem(), text
    # The key is kept out of the URI parser, which would take `#`, `?` and `%` in a file's name for syntax.
    scheme, rest = text.split("://", 1)
    authority, _, key = rest.partition("/")
    filesystem, root = _filesystem(f"{scheme}://{authority}/")
    return filesystem, f"{root.rstrip('/')}/{key}".rstrip("/")


@functools.cache
def _filesystem(uri: str) -> tuple[fs.FileSystem, str]:
    try:
        return fs.FileSystem.from_uri(uri)
    except pa.ArrowException as error:
        raise KingmakerError(f"cannot open {uri}: {error}; give a local path or s3://BUCKET/KEY") from None

"""Local paths and URIs behind one `pyarrow.fs` interface."""

import functools
import os

from pyarrow import fs


def absolute(location: str | os.PathLike[str]) -> str:
    """A name that means the same in every process, whatever its working directory."""
    text = os.fspath(location)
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
    return fs.FileSystem.from_uri(uri)

"""Parts of a raw file's path. A member of an archive is written `archive.zip/member.json`."""

import re

_ENDINGS = re.compile(r"(\.(json|jsonl|ndjson|parquet|txt|gz|zst|bz2|xz))+$", re.IGNORECASE)


def stem(path: str) -> str:
    return _ENDINGS.sub("", path.rpartition("/")[2])


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def printable(path: str) -> str:
    """With the bytes of a name that is not UTF-8 written as escapes, so that it can be stored as text."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")

"""Local paths, URIs and addresses. Files go through `pyarrow.fs`; an archive's member is `archive.zip/member.json`."""

import functools
import os
import re
import socket
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError

_VIRTUAL_ONLY = (".myqcloud.com", ".aliyuncs.com")  # Tencent COS and Alibaba OSS take the bucket in the host's name
_ENDINGS = re.compile(r"(\.(json|jsonl|ndjson|parquet|txt|gz|zst|bz2|xz))+$", re.IGNORECASE)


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
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    default = "virtual" if (urlsplit(endpoint or "").hostname or "").endswith(_VIRTUAL_ONLY) else "path"
    try:
        if not uri.startswith("s3://"):
            return fs.FileSystem.from_uri(uri)
        if virtual := os.environ.get("AWS_S3_ADDRESSING_STYLE", default) == "virtual":
            os.environ.setdefault("AWS_REQUEST_CHECKSUM_CALCULATION", "WHEN_REQUIRED")  # OSS refuses aws-chunked
        bucket = urlsplit(uri).netloc
        where = {"endpoint_override": endpoint} if endpoint else {"region": fs.resolve_s3_region(bucket)}
        tries = fs.AwsStandardS3RetryStrategy(4)  # `from_uri` would spend 100 s on each request to a silent store
        return fs.S3FileSystem(**where, force_virtual_addressing=virtual, retry_strategy=tries), bucket
    except pa.ArrowException as error:
        raise KingmakerError(f"cannot open {uri}: {error}; give a local path or s3://BUCKET/KEY") from None


def redacted(text: str) -> str:
    """`text` without the user name and password of any URI in it."""
    return re.sub(r"://[^/\s]*@", "://", text)


def stem(path: str) -> str:
    return _ENDINGS.sub("", path.rpartition("/")[2])


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def printable(path: str) -> str:
    """With the bytes of a name that is not UTF-8 written as escapes, so that it can be stored as text."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def require_an_answer(server: str, address: str) -> None:
    """Spark and Ray take minutes to say that nobody is there. Only an address of one host and a port is tried."""
    if parts := re.fullmatch(r"(?:\w+://)?([\w.-]+):(\d{1,5})/?", address):
        try:
            socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
        except OSError as error:
            raise KingmakerError(f"no {server} answers at {address}: {error}") from None

"""The one file that says what a lake is. Replacing it commits a run."""

from datetime import date

import msgspec
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import Rates

FORMAT_VERSION = 3  # earlier ones lack some columns
MANIFEST = "manifest.json"


class ShardIndex(msgspec.Struct, array_like=True):
    """All that the driver knows of a shard's records."""

    first: str  # the least key, which orders the shards
    sort: tuple[str, bool, bool]  # the game, whether its matches have ticks, and whether only a line-up
    families: int
    seconds: float  # to build it, roughly
    checksum: int
    packs: dict[str, int]  # the bytes that it has in each
    readers: dict[int, int]  # its matches, by the readers that they rest on
    built: bool


class RowTally(msgspec.Struct, array_like=True, frozen=True):
    """A file's rows that are alike in some columns, so that a summary need not read them."""

    key: tuple[str | None, ...]
    count: int
    first_date: date | None
    last_date: date | None
    example: str


class TableFile(msgspec.Struct, frozen=True, omit_defaults=True):
    table: str
    partitions: dict[str, str]
    name: str
    rows: int
    shard: str | None = None  # the matches that were built together share a file in each table
    index: ShardIndex | None = None  # on a file of `_catalog`
    tallies: tuple[RowTally, ...] = ()

    @property
    def path(self) -> str:
        return "/".join([self.table, *(f"{key}={value}" for key, value in self.partitions.items()), self.name])


class SampleSet(msgspec.Struct, frozen=True):
    config: SamplingConfig
    rates: Rates = msgspec.field(default_factory=Rates)


class _Version(msgspec.Struct):
    kingmaker_lake: int


class Manifest(msgspec.Struct, kw_only=True):
    kingmaker_lake: int = FORMAT_VERSION
    settings: LakeConfig
    sets: dict[str, SampleSet]
    fingerprint: str = ""
    # By `game/match_id`, the matches moved from their own split to one that would otherwise be empty.
    moved: dict[str, str] = {}
    removed: list[str] = []  # `game/match_id`
    runs: int = 0
    reader: int = 0  # how many times the readers have changed
    readers_digest: str = ""
    files: list[TableFile] = []

    def encode(self) -> bytes:
        return msgspec.json.encode(self)


def read_manifest(filesystem: fs.FileSystem, root: str, name: str = MANIFEST) -> Manifest | None:
    """None where the folder has no manifest."""
    path = f"{root}/{name}"
    if not filesystem.get_file_info(path).is_file:
        return None
    with filesystem.open_input_stream(path) as stream:
        data = stream.read()
    try:
        version = msgspec.json.decode(data, type=_Version).kingmaker_lake
        if version > FORMAT_VERSION:
            raise KingmakerError(f"{root} has lake format {version}, from a later release; upgrade Kingmaker")
        return msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError as error:
        raise KingmakerError(f"{path} is not a Kingmaker lake's manifest: {error}") from error

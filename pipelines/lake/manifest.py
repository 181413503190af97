"""The one file that says what a lake is. Replacing it commits a run."""

import msgspec
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from kingmaker.pipelines.tables.samples.rates import Rates

FORMAT_VERSION = 3  # earlier ones lack some columns
MANIFEST = "manifest.json"


class TableFile(msgspec.Struct, frozen=True):
    table: str
    partitions: dict[str, str]
    name: str
    rows: int
    shard: str | None = None  # the matches that were built together share a file in each table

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
    files: list[TableFile] = []

    def encode(self) -> bytes:
        return msgspec.json.encode(self)


def read_manifest(filesystem: fs.FileSystem, root: str) -> Manifest | None:
    """None where the folder has no manifest."""
    path = f"{root}/{MANIFEST}"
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

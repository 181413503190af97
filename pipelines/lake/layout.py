"""The lake's folders: six public tables, and private ones that the tables derive from."""

import msgspec
import pyarrow as pa

from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.ingest.pairing import RecordKey
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.samples.class_counts import CLASS_COUNTS
from kingmaker.pipelines.tables.samples.sampling import SAMPLES

PACKS = "_records"  # what the readers produced, end to end
STAGING = "_staging"


class CatalogEntry(RecordKey, kw_only=True, gc=False):
    """A row of `_catalog`: a record and what became of it, or a file that gave none."""

    file: str  # `path` is this, or a member of it
    digest: int = 0
    provisional: bool = False
    tick_rows: int = 0
    pack: str | None = None
    offset: int = 0
    length: int = 0  # as stored
    size: int = 0  # unpacked
    reader: int = 0  # how many times the readers had changed
    family: int = 0  # the number, within the shard, of its match
    row: int = 0
    checksum: int = 0  # of its match, if that is in the tables
    match_id: str | None = None
    reason: str | None = None
    detail: str | None = None

    def leave_out(self, reject: Rejected | None) -> None:
        self.reason, self.detail = (reject.reason, reject.detail) if reject else (None, None)


def _arrow_type(annotation: object) -> pa.DataType:
    return pa.bool_() if annotation is bool else pa.int64() if annotation is int else pa.string()


SCHEMAS = {
    "matches": schemas.MATCHES,
    "players": schemas.PLAYERS,
    "events": schemas.EVENTS,
    "frames": schemas.FRAMES,
    "samples": SAMPLES.insert(0, pa.field("set", pa.string())),
    "rejects": schemas.REJECTS,
    "_census": CLASS_COUNTS.insert(0, pa.field("set", pa.string())).append(pa.field("split", pa.string())),
    "_catalog": pa.schema([(field.name, _arrow_type(field.type)) for field in msgspec.structs.fields(CatalogEntry)]),
    "_links": pa.schema([("link", pa.int64()), ("family", pa.int32())]),
    "_files": pa.schema(
        [
            ("file", pa.string()),
            *((name, pa.int64()) for name in ("size", "modified_ns", "revision", "run", "reader")),
            ("table_settings", pa.string()),  # null where they cannot matter
            ("has_records", pa.bool_()),  # when it was last read again
        ]
    ),
}
PUBLIC = tuple(table for table in SCHEMAS if not table.startswith("_"))

"""Input past these limits is refused. Each lies well above anything seen in real dumps."""

FILE_BYTES = 64 << 30  # one file, as stored and as unpacked
DOCUMENT_BYTES = 512 << 20  # one JSON document, line, array or Parquet file, which is held in memory whole
EXPANSION = 1000  # unpacked bytes for each packed byte
EXPANSION_GRACE_BYTES = 16 << 20  # below this, any ratio passes
ARCHIVE_NESTING = 4  # layers of archive and compression
WRAPPER_NESTING = 6  # layers of JSON objects and arrays around a match
UNUSABLE_LINES = 10_000  # in a row, in one JSON Lines file
TABLE_MEASURES = 64  # leads and pairs of columns, in one timeline table
UNITS_PER_TICK = 1024
TICK_ROWS = 30_000_000  # of one match
MATCH_MS = 6 * 3600 * 1000
MAGNITUDE = 1e9  # of any gold, health, position or other measured value

"""One reader for each source.

A reader has `KEYS`, the JSON keys that give its documents away, and `read(document, path)`, which returns a `Record`,
or a list of them.
Where a match comes in parts, `join(parts)` makes it whole from a header and its body, or from all of its pieces.
"""

from types import ModuleType

from kingmaker.pipelines.ingest.sources import camp, kaiwu, kpl, opendota, riot, tick_dump

SOURCES: dict[str, ModuleType] = {source.NAME: source for source in (riot, opendota, kpl, camp, kaiwu, tick_dump)}

"""Raw dumps into a lake."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import printable
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.files.listing import RawFile, list_files
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.jobs.runner import Runner
from kingmaker.pipelines.jobs.stages import Stages
from kingmaker.pipelines.lake.catalog import rejects_of
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.manifest import FORMAT_VERSION, Manifest, SampleSet
from kingmaker.pipelines.lake.summary import Summary, summarise
from kingmaker.pipelines.lake.transaction import transaction
from kingmaker.pipelines.tables.samples.config import SamplingConfig

DEFAULT_SET = "default"


def etl(
    raw: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    lake: LakeConfig = LakeConfig(),  # noqa: B008 - frozen
    sampling: SamplingConfig = SamplingConfig(),  # noqa: B008
    *,
    runner: Runner,
    rebuild: bool = False,
    tables: TableConfig = NO_SETTINGS,
) -> Summary:
    """Add the new and changed files of `raw`. With `rebuild`, make every table anew from the stored records."""
    files = list_files(raw, leave_out=paths.absolute(out))
    if not files and not rebuild:
        raise KingmakerError(f"there is no file in {', '.join(map(str, raw))}" if raw else "name the raw files")
    new = Manifest(settings=lake, sets={DEFAULT_SET: SampleSet(sampling)})
    with transaction(out, new if files else None) as change:
        manifest = change.manifest
        # Until a match is in the tables, no row depends on the settings.
        if not rebuild and any(file.shard for file in manifest.files):
            _refuse_other_settings(manifest, lake, sampling)
        else:
            manifest.settings, manifest.sets[DEFAULT_SET] = lake, SampleSet(sampling)
        stages = Stages(change, runner)
        if manifest.kingmaker_lake < FORMAT_VERSION:
            notice("This lake is from an earlier release: reading the given files again, and making its tables anew")
            stages.forget_stamps()
            manifest.kingmaker_lake, rebuild = FORMAT_VERSION, True
        read, keys = stages.read(files, tables)
        if rebuild:
            change.drop(lambda file: file.shard is not None)
            keys = stages.catalog.values("key")
        if keys:
            stages.sample(stages.build(keys), manifest.sets)
        catalog = stages.catalog.table()
        if read or rebuild:
            change.rewrite("rejects", rejects_of(catalog))
            stages.fingerprint(catalog)
            change.commit(catalog)
    _require_a_match(catalog, files)
    built = catalog.filter(pc.field("key").isin(pa.array(keys, pa.string())) & pc.field("shard").is_valid())
    run = f"Read {read:,} new or changed files of {len(files):,}, and built {len(built['key'].unique()):,} matches."
    return summarise(Lake(out), run)


def _refuse_other_settings(manifest: Manifest, lake: LakeConfig, sampling: SamplingConfig) -> None:
    stored = msgspec.to_builtins({"lake": manifest.settings, "sampling": manifest.sets[DEFAULT_SET].config})
    if found := list(_differences("", stored, msgspec.to_builtins({"lake": lake, "sampling": sampling}))):
        raise KingmakerError(
            f"the settings differ from the lake's: {'; '.join(found)}. "
            "Give the lake's settings, or add --rebuild to make its tables anew with yours"
        )


def _differences(key: str, stored: Any, given: Any) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        for name in stored | given:
            yield from _differences(f"{key}.{name}".lstrip("."), stored.get(name), given.get(name))
    elif stored != given:
        yield f"{key} is {msgspec.json.encode(stored).decode()} there and {msgspec.json.encode(given).decode()} here"


def _require_a_match(catalog: pa.Table, files: list[RawFile]) -> None:
    """What was read stays in the lake all the same: a timeline's match may come tomorrow."""
    given = catalog.filter(pc.field("file").isin([printable(file.path) for file in files])) if files else catalog
    if given["shard"].null_count == len(given):
        rejects = rejects_of(given).to_pylist()
        examples = {row["reason"]: row for row in reversed(rejects)}
        lines = [
            f"\n  {count:,} {reason}, such as {examples[reason]['path']}: {examples[reason]['detail']}"
            for reason, count in Counter(row["reason"] for row in rejects).most_common()
        ]
        raise KingmakerError(f"no usable match was found.{''.join(lines)}")

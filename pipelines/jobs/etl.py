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
from kingmaker.pipelines.ingest.files.listing import RawFile, list_files
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.jobs.runner import Runner
from kingmaker.pipelines.jobs.stages import Stages
from kingmaker.pipelines.lake import catalog
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.manifest import Manifest, SampleSet
from kingmaker.pipelines.lake.summary import Summary, summarise
from kingmaker.pipelines.lake.transaction import Transaction, transaction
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
    remove: Sequence[str] = (),
) -> Summary:
    """Add the new and changed files of `raw`. With `rebuild`, make every table anew from the stored records.

    The matches in `remove`, each an id or `game/id`, leave the lake and are refused from then on.
    """
    files = list_files(raw, leave_out=paths.absolute(out))
    if not files and not rebuild and not remove:
        raise KingmakerError(f"there is no file in {', '.join(map(str, raw))}" if raw else "name the raw files")
    new = Manifest(settings=lake, sets={DEFAULT_SET: SampleSet(sampling)})
    with transaction(out, new if files else None) as change:
        manifest = change.manifest
        # Until a match is in the tables, no row depends on the settings.
        if not rebuild and any(file.rows for file in manifest.files if file.table == "matches"):
            if files:
                _refuse_other_settings(manifest, lake, sampling)
        else:
            manifest.settings, manifest.sets[DEFAULT_SET] = lake, SampleSet(sampling)
        removed = _keys(change, remove)
        manifest.removed = sorted({*manifest.removed, *removed})
        stages = Stages(change, runner)
        if rebuild := stages.upgrade() or rebuild:
            stages.unbuild()
        read = stages.read(files, tables, at_once=not rebuild)
        stages.renew(removed)
        if read or rebuild or removed:
            stages.build()
            stages.sample(stages.made, list(manifest.sets))
            stages.commit()
        made = stages.made
    built = sum(file.rows for file in manifest.files if file.table == "matches" and file.shard in made)
    run = f"Read {read:,} new or changed files of {len(files):,}, and built {built:,} matches."
    result = Lake(out)
    if files or not removed:
        _require_a_match(result, files, made)
    return summarise(result, f"{run} Removed {len(removed):,}." if removed else run)


def _keys(change: Transaction, names: Sequence[str]) -> set[str]:
    keys: set[str] = set()
    ids = pa.array([*names, *(name.partition("/")[2] for name in names)], pa.string())
    matches = change.dataset("matches", None if names else [])
    found = matches.to_table(["game", "match_id"], pc.field("match_id").isin(ids)).to_pylist()
    held = {*change.manifest.removed, *(f"{row['game']}/{row['match_id']}" for row in found)}
    for name in names:
        meant = sorted(key for key in held if name in (key, key.partition("/")[2]))
        if len(meant) != 1:
            raise KingmakerError(
                f"say which of {', '.join(meant)} to remove" if meant else f"the lake has no match {name}"
            )
        keys.add(meant[0])
    return keys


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


def _require_a_match(lake: Lake, files: list[RawFile], made: set[str]) -> None:
    """What was read stays in the lake all the same: a timeline's match may come tomorrow."""
    names, rejects = {printable(file.path) for file in files}, []
    parts = [file for file in lake.manifest.files if file.table == "_catalog"]
    for part in sorted(parts, key=lambda file: file.shard not in made):
        rows = catalog.read_table(lake.location, part.path)
        given = rows.filter([name in names or not files for name in rows["file"].to_pylist()])
        if pc.any(pc.not_equal(given["checksum"], 0)).as_py():
            return
        rejects += catalog.rejects_of(given).to_pylist()
    examples = {row["reason"]: row for row in reversed(rejects)}
    lines = [
        f"\n  {count:,} {reason}, such as {examples[reason]['path']}: {examples[reason]['detail']}"
        for reason, count in Counter(row["reason"] for row in rejects).most_common()
    ]
    raise KingmakerError(f"no usable match was found.{''.join(lines)}")

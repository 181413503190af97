"""Another sample set from a lake's stored ticks."""

import os
import re

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.jobs.etl import DEFAULT_SET
from kingmaker.pipelines.jobs.runner import Runner
from kingmaker.pipelines.jobs.stages import Stages
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.manifest import SampleSet
from kingmaker.pipelines.lake.summary import Summary, summarise
from kingmaker.pipelines.lake.transaction import transaction
from kingmaker.pipelines.tables.samples.config import SamplingConfig


def sample(location: str | os.PathLike[str], name: str, sampling: SamplingConfig, runner: Runner) -> Summary:
    """A set of that name is replaced, once the new one is complete."""
    if name == DEFAULT_SET:
        raise KingmakerError("the default set belongs to `etl`: change it with `etl --rebuild`, or choose another name")
    # The name becomes a folder, from which Parquet readers guess the column's type.
    if not re.fullmatch(r"[^\W\d_][\w.-]{0,63}", name):
        raise KingmakerError(f"a set's name is a letter, then up to 63 letters, digits, `_`, `.` or `-`; not {name!r}")
    with transaction(location) as change:
        verb = "Replaced" if name in change.manifest.sets else "Made"
        stages = Stages(change, runner)
        if stages.upgrade():
            stages.build()
            stages.sample(stages.made, list(change.manifest.sets))
        change.drop(lambda file: file.partitions.get("set") == name)
        change.manifest.sets[name] = SampleSet(sampling)
        shards = stages.count(name)
        stages.sample(shards, [name])
        count = sum(file.rows for file in change.manifest.files if file.table == "matches" and file.shard in shards)
        if not any(file.table == "samples" and file.partitions.get("set") == name for file in change.manifest.files):
            cause = "these settings keep no tick" if count else "no match in the lake has ticks"
            raise KingmakerError(f"no sample set was made: {cause}")
        stages.commit()
    return summarise(Lake(location), f"{verb} the sample set {name}, from {count:,} matches.", [name])

"""How a run's cost follows its input."""

import resource
import tempfile
from functools import partial

from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.jobs.spark import spark_runner
from tests.bench.harness import Row
from tests.bench.rows_etl import linked

SETS = ("riot-2017", "opendota", "kpl", "ticks-lol")


def _peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def _warm(runner, out):
    etl([linked(name, 100) for name in SETS], f"{out}/warm", runner=runner)


def whole_run(share, _, clock):
    with spark_runner(SparkConfig()) as runner, tempfile.TemporaryDirectory() as out:
        _warm(runner, out)
        for repeat in range(2):
            with clock:
                etl([linked(name, share) for name in SETS], f"{out}/{repeat}", runner=runner)
        clock.notes["a task's peak MB"] = max(runner.run("Asking the workers", [_peak_mb] * 4))


def one_percent_more(_, clock):
    """The run is given all the files, as it would be each night."""
    with spark_runner(SparkConfig()) as runner, tempfile.TemporaryDirectory() as out:
        _warm(runner, out)
        folders = [linked(name, 1) for name in SETS]
        files = sorted(path for folder in folders for path in folder.rglob("*.*"))
        stems = sorted({path.stem for path in files})
        nights = [set(stems[night::100]) for night in range(2)]
        etl([path for path in files if not any(path.stem in each for each in nights)], f"{out}/lake", runner=runner)
        etl([path for path in files if path.stem in nights[0]], f"{out}/lake", runner=runner)
        with clock:
            clock.notes["run"] = etl(folders, f"{out}/lake", runner=runner).headline


ROWS = [
    Row(
        "Adding 1% more files",
        "10 or more",
        str,
        {"1% more": one_percent_more, "the whole run": partial(whole_run, 1)},
        sizes=("large",),
    ),
    Row(
        "Ten times the input",
        "11 or less, with flat task memory",
        str,
        {"a tenth": partial(whole_run, 10), "all": partial(whole_run, 1)},
        sizes=("large",),
    ),
]

"""The costs in docs/sizing.md: CPU time and bytes, in one process and on one thread."""

import contextlib
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import torch

from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.policy.config import PolicyConfig
from tests.bench.harness import Skip, real
from tests.bench.rows_etl import simulated
from tests.runners import InProcess

SOURCES = {
    "KPL box scores": lambda: real("kpl"),
    "Riot timelines": lambda: real("riot-2017"),
    "OpenDota": lambda: real("opendota"),
    "League tick dumps": lambda: real("ticks-lol"),
    "Arena tick dumps": lambda: simulated("ticks", 6),
    "Arena Kaiwu logs": lambda: simulated("kaiwu", 1),
}
MODELS = {
    "Joint": ("joint", "Riot timelines", JointConfig(), 200),
    "Policy": ("policy", "Arena tick dumps", PolicyConfig(), 100),
    "Policy, `paper` preset": ("policy", "Arena tick dumps", PolicyConfig(preset="paper"), 30),
}


class Timed(InProcess):
    """Counts what executors would do; the rest is the driver's."""

    seconds = 0.0

    def run(self, label, tasks):
        start = time.process_time()
        results = super().run(label, tasks)
        self.seconds += time.process_time() - start
        return results


def size(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def ingest(name, raw, out):
    runner, start = Timed(), time.process_time()
    etl([raw], out, runner=runner)
    driver, lake = time.process_time() - start - runner.seconds, Lake(out)
    catalog = lake.dataset("_catalog").to_table()
    matches, samples = (lake.dataset(table).count_rows() for table in ("matches", "samples"))
    each = [1e3 * runner.seconds, 1e3 * driver, size(raw) / 1e3, size(out) / 1e3]
    each += [pc.sum(catalog["tick_rows"]).as_py(), lake.dataset("frames").count_rows(), samples]
    cells = [f"{value / matches:,.{2 if value < 10 * matches else 0}f}" for value in each]
    return [name, f"{matches:,}", *cells, f"{size(out / 'samples') / samples:,.0f}" if samples else ""]


def learn(name, kind, lake, settings, steps):
    """From the first look at the loss to the last but one, which leaves out warming up and validation."""
    train = TrainConfig(steps=steps, validations=1)
    plan, looks = make_plan(Request(kind=kind, data=str(lake), settings=settings, train=train)), []
    fit(plan, on_progress=lambda progress: looks.append((progress.step, time.process_time())))
    (first, start), (last, end) = looks[0], looks[-2]
    return [name, f"{1e6 * (end - start) / (last - first) / plan.schedule.batch_size:,.1f}"]


def show(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as scratch:
        etl([simulated("kaiwu", 1)], f"{scratch}/warm", runner=InProcess())
        print("A match: executor ms, driver ms, raw KB, lake KB, tick rows, frames, samples. A sample: B")
        for name, raw in SOURCES.items():
            with contextlib.suppress(Skip):
                show(ingest(name, raw(), Path(scratch, name)))
        print("Training: CPU microseconds a row")
        for name, (kind, source, settings, steps) in MODELS.items():
            if Path(scratch, source).exists():
                show(learn(name, kind, Path(scratch, source), settings, steps))

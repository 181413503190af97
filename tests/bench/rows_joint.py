"""Training and running the joint model."""

import contextlib
import dataclasses
import json
import tempfile
import time

from tests.bench.harness import WORK, Row, made
from tests.bench.rows_etl import linked

PAPER_STEPS = {"small": 120, "large": 1000}
WORKER_STEPS = 40


def lake(size):
    from kingmaker.pipelines.jobs.etl import etl
    from tests.runners import InProcess

    folder = WORK / f"joint-lake-{size}"
    if not folder.exists():
        with made(folder) as partial:
            etl([linked("riot-2017", 10 if size == "small" else 1)], partial, runner=InProcess())
    return str(folder)


def _plan(data, preset, **schedule):
    import torch

    from kingmaker.training.engine.task import Request, make_plan
    from kingmaker.training.joint.config import JointConfig

    torch.set_num_threads(1)
    plan = make_plan(Request(kind="joint", data=data, settings=JointConfig(preset=preset)))
    plan.schedule = dataclasses.replace(plan.schedule, **schedule)
    return plan


class _Reached(Exception):
    pass


def _curve(plan, target=0.0):
    """Validation loss against seconds of training, reading included, until the loss is at `target`.

    Both presets are scored on the same frames, with the clock stopped.
    """
    import torch

    from kingmaker.training.engine.loader import Loader
    from kingmaker.training.engine.loop import fit

    loader = Loader(plan.validation, 2048, 0)
    batches = [step.batch for step in loader.steps(0, min(loader.epoch_steps, 4))]
    torch.optim.AdamW(plan.model.parameters())  # the first optimiser of a process imports for seconds
    plan.validation, curve, started = None, [], time.perf_counter()

    def score(progress):
        nonlocal started
        paused = time.perf_counter()
        if progress.metrics:
            with torch.no_grad():
                terms = [plan.model.eval().losses(batch)["log_loss"] for batch in batches]
            plan.model.train()
            curve.append((float(sum(t.total for t in terms) / sum(t.rows for t in terms)), paused - started))
            if curve[-1][0] <= target:
                raise _Reached
        started += time.perf_counter() - paused

    with contextlib.suppress(_Reached):
        fit(plan, on_progress=score)
    return curve


def paper_first(size):
    return lake(size), min(_curve(_plan(lake(size), "paper", steps=PAPER_STEPS[size], validations=6)))


def default_preset(given, clock):
    data, (target, _) = given
    loss, clock.seconds = _curve(_plan(data, "default", validations=150), target)[-1]
    clock.notes["validation loss"] = f"{loss:.4f}"
    return loss


def paper_preset(given, clock):
    loss, clock.seconds = given[1]
    clock.notes["validation loss"] = f"{loss:.4f}"
    return loss


def _on_workers(data, clock, workers):
    from kingmaker.training.cluster.config import RayConfig
    from kingmaker.training.cluster.session import Cluster

    plan, seen = _plan(data, "paper", steps=WORKER_STEPS + 10, validations=1), {}
    plan.validation = None
    config = RayConfig(workers=workers, threads=1, gpu=False, logs=str(WORK / "logs"))
    with tempfile.TemporaryDirectory() as out, Cluster(config) as cluster:
        cluster.start()
        from kingmaker.training.cluster.workers import fit_on_cluster

        fit_on_cluster(plan, cluster, out, lambda at: seen.setdefault(at.step, (time.perf_counter(), at.loss)))
    clock.seconds = seen[WORKER_STEPS + 10][0] - seen[10][0]
    clock.units = WORKER_STEPS * plan.schedule.batch_size
    return seen[WORKER_STEPS + 10][1]


def two_workers(data, clock):
    return _on_workers(data, clock, 2)


def one_worker(data, clock):
    return _on_workers(data, clock, 1)


def model_and_matches(size):
    """A saved model, and a folder of about 100 or 1,000 matches."""
    from kingmaker.training.engine.loop import fit
    from kingmaker.training.registry.storage import save_model

    folder = WORK / "joint-model"
    if not folder.exists():
        with made(folder) as partial:
            save_model(fit(_plan(lake("small"), "default", steps=100)), partial)
    return folder, linked("riot-2017", 66 if size == "small" else 6)


def predict(given, clock):
    start = time.perf_counter()
    from kingmaker.api.predictions import predictions
    from kingmaker.pipelines.ingest.reading import read_matches
    from kingmaker.training.registry.storage import read_model

    read_model(given[0])
    clock.notes["imports and loading"] = f"{time.perf_counter() - start:.1f} s"
    for _ in range(2):
        with clock:
            matches, _ = read_matches([given[1]])
            predictions(matches, str(given[0]))
    return len(matches)


def json_load(given, clock):
    for _ in range(2):
        with clock:
            sizes = [len(json.loads(path.read_bytes())) for path in given[1].rglob("*.json")]
    return len(sizes) // 2  # a match and its timeline


ROWS = [
    Row(
        "Joint model: time to the paper preset's best validation loss",
        "20 or more",
        paper_first,
        {"default preset": default_preset, "paper preset": paper_preset},
        lambda ours, theirs: ours <= theirs,
    ),
    Row(
        "Two workers, steady state (paper preset, one thread each)",
        "1.7 or more, given four cores",
        lake,
        {"two workers": two_workers, "one worker": one_worker},
        lambda ours, theirs: abs(ours - theirs) < 0.02,  # they draw different dropout masks
        "frames",
        ("small",),
    ),
    Row(
        "predict",
        "0.5 or more",
        model_and_matches,
        {"Kingmaker": predict, "json.load": json_load},
        lambda ours, theirs: 0.95 * theirs <= ours <= 1.02 * theirs,  # remakes are left out
    ),
]

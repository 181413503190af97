"""One training from start to finish: plan, fit, calibrate, evaluate, keep, register."""

import contextlib
import dataclasses
import os
import shlex
import tempfile
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import asdict

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.paths import absolute
from kingmaker.pipelines.base.progress import bar, notice
from kingmaker.training.cluster.job import refuse_job_folder
from kingmaker.training.cluster.session import Cluster
from kingmaker.training.engine.devices import local_device
from kingmaker.training.engine.evaluation import evaluate, save_evaluation
from kingmaker.training.engine.loop import DivergedError, Progress, fit
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Evaluation, Request, make_plan, task_of
from kingmaker.training.registry.config import RegistryConfig
from kingmaker.training.registry.loading import INSIDE, model_name
from kingmaker.training.registry.provenance import PROVENANCE, Provenance
from kingmaker.training.registry.publish import Published, publish
from kingmaker.training.registry.pyfunc import save_pyfunc
from kingmaker.training.registry.run_log import RunLog
from kingmaker.training.registry.tracking import TrackingError, connect, tracking_uri
from kingmaker.training.registry.workspace import ASKED, RunRecord, Workspace, code_version, flatten, parameters


class Trained(NamedTuple):
    model: Model
    published: Published
    evaluation: Evaluation | None  # on the validation matches; None if there are none, or the model had been kept


def train(request: Request, cluster: Cluster, registry: RegistryConfig) -> Trained:
    """After a crash, the same request carries on from its last checkpoint, in the same MLflow run."""
    refuse_job_folder(tracking_uri())
    if request.is_file and request.kind != "rating":
        raise KingmakerError(
            f"{request.data} is a file, but the {request.kind} model needs a lake; see `kingmaker etl`"
        )
    workspace = Workspace.of(request)
    client = connect()
    with _alone(workspace):
        earlier, evaluation = workspace.read(), None
        if not (earlier and earlier.finished):
            plan = _planned(request, cluster)
            if plan.train is not None and cluster.config.enabled:
                cluster.layout()  # a cluster that cannot be joined leaves no run in MLflow
            name = model_name(request.kind, request.game, request.mode, request.hero)
            log = RunLog.open(client, registry.experiment, name, earlier.run_id if earlier else None, code_version())
            schedule = flatten({"schedule": dataclasses.asdict(plan.schedule)})
            if not earlier or earlier.run_id != log.run_id:
                log.describe(parameters(request) | {key: str(value) for key, value in schedule.items()})
            evaluation = _make(plan, request, cluster, workspace, log)
        try:
            return Trained(*publish(workspace, request, registry), evaluation)
        except TrackingError as error:
            changed = asdict(registry).items() - asdict(RegistryConfig()).items()
            settings = [f"--set=registry.{name}={value}" for name, value in sorted(changed)]
            command = shlex.join(["kingmaker", "register", workspace.location, *settings])
            raise TrackingError(f"{error}\nThe trained model is kept. To register it: {command}") from None


def _planned(request: Request, cluster: Cluster) -> Plan:
    """Ray starts while the data is read, on the main thread: its processes end with the thread that began them."""
    if not cluster.config.enabled or (request.kind == "rating" and not cluster.config.workers):
        return make_plan(request)  # most ratings are fitted without Ray
    if cluster.config.workers and (cluster.address or cluster.config.workers > (os.cpu_count() or 1)):
        cluster.layout()  # refuses too many before a large lake is read
    with ThreadPool(1) as pool:  # unlike an executor, it does not hold up Ctrl-C
        plan = pool.apply_async(make_plan, [request])
        cluster.start()
        return plan.get()


def _make(plan: Plan, request: Request, cluster: Cluster, workspace: Workspace, log: RunLog) -> Evaluation | None:
    """Leaves the finished model and its evaluation in the workspace, needing nothing more of MLflow."""
    asked = {name: getattr(request, name) for name in ASKED}
    record = RunRecord(run_id=log.run_id, data=absolute(request.data), **asked)
    workspace.write(record)
    try:
        if plan.train is not None:
            _fit(plan, cluster, workspace, log)
        task_of(request.kind).calibrate(plan, request)
        evaluation = None
        if request.is_file or plan.model.validated_on.intersection(request.match_ids("validation")):
            evaluation = evaluate(plan.model, request, "validation")
            log.measure(flatten({"evaluation": evaluation.figures}, "/"), 0)
        with tempfile.TemporaryDirectory() as result:
            save_pyfunc(plan.model, request, Path(result, "model"))
            provenance = msgspec.json.encode(Provenance.of(plan.model, request), order="deterministic")
            Path(result, "model", INSIDE, PROVENANCE).write_bytes(provenance)
            if evaluation:
                save_evaluation(evaluation, Path(result, "evaluation"))
            workspace.keep(Path(result))
    except BaseException as error:
        log.end("FAILED" if isinstance(error, Exception) else "KILLED")
        if isinstance(error, DivergedError):
            workspace.remove()
        raise
    record.finished, record.metrics = True, log.pending
    workspace.write(record)
    return evaluation


def _fit(plan: Plan, cluster: Cluster, workspace: Workspace, log: RunLog) -> None:
    assert plan.train is not None
    model = plan.model
    notice(f"Training the {model.kind} model on {plan.train.rows:,} rows of {len(model.trained_on):,} matches")
    with contextlib.ExitStack() as stack:
        shown = None

        def on_progress(progress: Progress) -> None:
            nonlocal shown
            if shown is None:  # only now, so that the time remaining leaves out the workers' start
                shown = stack.enter_context(bar(model.kind, progress.steps, "steps"))
                shown.n = shown.last_print_n = shown.initial = progress.step
            if progress.metrics:
                log.measure(progress.metrics, progress.step)
            if "validation/loss" in progress.metrics:
                shown.set_postfix_str(f"validation loss {progress.metrics['validation/loss']:.4f}", refresh=False)
            shown.update(progress.step - shown.n)

        if cluster.config.enabled:
            from kingmaker.training.cluster.workers import fit_on_cluster

            fit_on_cluster(plan, cluster, workspace.location, on_progress)
        else:
            fit(plan, local_device(cluster.config.gpu), on_progress=on_progress)
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise DivergedError("the weights are not finite, so nothing was registered; try a lower train.learning_rate")


@contextlib.contextmanager
def _alone(workspace: Workspace) -> Iterator[None]:
    """Two runs of one command on this machine would share their checkpoints."""
    path = Path(tempfile.gettempdir(), f"{Path(workspace.location).name}.lock")
    try:
        lock = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise KingmakerError(f"the same training is already running, in {workspace.location}") from None
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release
                path.unlink()

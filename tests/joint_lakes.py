"""Small lakes of invented matches, and joint models trained on them in this process."""

from kingmaker.pipelines.jobs.etl import etl
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan, task_of
from kingmaker.training.joint.config import JointConfig
from tests import dumps
from tests.runners import InProcess


def lake_of(raw, out):
    etl([str(raw)], str(out), runner=InProcess())
    return str(out)


def riot_lake(folder, numbers):
    return lake_of(dumps.save_riot(folder / "raw", numbers), folder / "lake")


def request_for(lake, steps=60, start=None, **settings):
    train = TrainConfig(steps=steps, batch_size=256, validations=2)
    return Request(kind="joint", data=lake, settings=JointConfig(**settings), train=train, start=start)


def trained(request):
    plan = make_plan(request)
    fit(plan)
    task_of("joint").calibrate(plan, request)
    return plan.model

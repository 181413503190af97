"""Small lakes of invented matches, and joint models trained on them in this process."""

from pipelines.jobs.etl import etl
from pipelines.jobs.runner import InProcess
from tests import dumps
from training.config import TrainConfig
from training.joint.config import JointConfig
from training.loop import fit
from training.task import Request, make_plan, task_of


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

"""Each model trains on a GPU as it does on the CPU. These need neither Spark, Ray nor MLflow."""

import dataclasses

import pytest
import torch

from kingmaker.arena.config import ArenaConfig
from kingmaker.arena.simulate import simulate
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.devices import local_device
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.policy.config import PolicyConfig
from kingmaker.training.rating.config import RatingConfig
from tests import joint_lakes, ratings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(scope="module")
def lakes(tmp_path_factory):
    arena = tmp_path_factory.mktemp("arena")
    simulate(3, str(arena / "raw"), "ticks", 0, ArenaConfig())
    return {
        "policy": joint_lakes.lake_of(arena / "raw", arena / "lake"),
        "joint": joint_lakes.riot_lake(tmp_path_factory.mktemp("riot"), range(40)),
        "rating": ratings.lake_of(tmp_path_factory.mktemp("kpl"), map(ratings.battle, range(150))),
    }


def plan_of(lakes, kind, settings, precision="float32", **schedule):
    train = TrainConfig(steps=20, batch_size=64, validations=2, learning_rate=3e-4, precision=precision)
    plan = make_plan(Request(kind=kind, data=lakes[kind], settings=settings, train=train))
    plan.schedule = dataclasses.replace(plan.schedule, validation_rows=512, **schedule)
    return plan


def losses(plan, device, **hooks):
    found = []
    fit(plan, device, on_progress=lambda progress: found.append(progress.metrics), **hooks)
    return [each["validation/loss"] for each in found if each]


def test_the_gpu_is_the_default():
    assert local_device(None) == "cuda"


@pytest.mark.parametrize(
    ("kind", "settings", "precision", "tolerance"),
    [
        ("policy", PolicyConfig(dropout=0, hero_dropout=0), "float32", 2e-3),
        ("policy", PolicyConfig(dropout=0, hero_dropout=0), "auto", 2e-2),
        ("policy", PolicyConfig(preset="paper"), "auto", 2e-2),
        ("joint", JointConfig(), None, 1e-3),
        ("joint", JointConfig(preset="paper"), None, 3e-2),  # its dropout draws differently
        ("rating", RatingConfig(), None, 1e-2),
    ],
)
def test_a_gpu_matches_the_cpu(lakes, kind, settings, precision, tolerance):
    on_cpu, on_gpu = (losses(plan_of(lakes, kind, settings, precision), device) for device in ("cpu", "cuda"))
    assert len(on_gpu) == 2 and on_gpu == pytest.approx(on_cpu, rel=tolerance)


def test_a_gpu_carries_on_from_its_checkpoint(lakes, tmp_path):
    def save(checkpoint):
        torch.save(checkpoint, tmp_path / f"{checkpoint['step']}.pt")

    whole = losses(plan_of(lakes, "policy", PolicyConfig(), checkpoint_every_s=0), "cuda", on_checkpoint=save)
    half = torch.load(tmp_path / "10.pt", "cpu", weights_only=True)
    assert losses(plan_of(lakes, "policy", PolicyConfig()), "cuda", resume=half) == pytest.approx(whole[1:], rel=1e-3)

import pytest

from kingmaker.pipelines.jobs.etl import etl
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan
from kingmaker.training.policy import task
from kingmaker.training.policy.config import PolicyConfig
from tests.runners import InProcess


@pytest.mark.parametrize("name", ["ticks-lol", "ticks-dota"])
def test_even_a_short_training_beats_the_frequencies_on_every_head(real, tmp_path, name):
    etl([str(real(name))], str(tmp_path / "lake"), runner=InProcess())
    train = TrainConfig(steps=150, batch_size=128, validations=1)
    request = Request(kind="policy", data=str(tmp_path / "lake"), settings=PolicyConfig(), train=train)
    plan = make_plan(request)
    plan.validation = None
    gains = task.evaluate(fit(plan), request, request.match_ids("validation")).figures["gains"]["frequencies"]
    assert gains.keys() >= {"action", "move_direction", "target_kind", "global_intent", "local_intent"}
    assert {head: each["gain"] for head, each in gains.items() if each["gain"] <= 0} == {}

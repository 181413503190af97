import io
import subprocess
import sys

import pytest
import torch

from kingmaker.training.engine.loop import DivergedError, fit
from tests.toy import toy_plan, toy_stream


def test_it_learns_and_reports_each_loss_with_its_rows():
    seen = []
    model = fit(toy_plan(steps=200), on_progress=seen.append)
    assert model.common.weight[0].tolist() == pytest.approx([1, 1, 1], abs=0.1)
    assert seen[-1].step == seen[-1].steps == 200
    assert 0 < seen[-1].metrics["training/rare_rows"] < seen[-1].metrics["training/common_rows"]
    assert "validation/rare" not in seen[-1].metrics


def test_resuming_from_any_checkpoint_gives_the_same_weights_dropout_included():
    saved = []

    def save(checkpoint):
        saved.append(io.BytesIO())
        torch.save(checkpoint, saved[-1])

    whole = fit(toy_plan(dropout=0.3, checkpoint_every_s=0), on_checkpoint=save)
    assert len(saved) > 5
    for stream in saved[::3] + saved[-1:]:
        checkpoint = torch.load(io.BytesIO(stream.getvalue()), weights_only=True)
        torch.testing.assert_close(fit(toy_plan(dropout=0.3), resume=checkpoint).state_dict(), whole.state_dict())


def test_checkpoints_go_by_the_clock_and_the_end():
    steps = []
    fit(toy_plan(checkpoint_every_s=3600), on_checkpoint=lambda checkpoint: steps.append(checkpoint["step"]))
    assert steps == [60]


def test_it_stops_early_and_keeps_the_best_weights():
    plan, seen = toy_plan(steps=100, patience=2, learning_rate=0.01), []
    plan.validation = toy_stream([200], sign=-1)
    weights = {}

    def note(progress):
        seen.append(progress.step)
        weights[progress.step] = plan.model.common.weight.detach().clone()

    fit(plan, on_progress=note)
    assert seen == [10, 20, 30]
    assert torch.equal(plan.model.common.weight, weights[10])


def test_a_loss_that_is_not_finite_stops_it_before_any_checkpoint():
    saved = []
    with pytest.raises(DivergedError, match="not finite"):
        fit(toy_plan(learning_rate=1e30, checkpoint_every_s=0), on_checkpoint=saved.append)
    assert not saved


def test_the_loop_needs_only_torch_and_pyarrow():
    code = "import sys, kingmaker.training.engine.loop as _\n"
    code += "print({'ray', 'mlflow', 'pyspark', 'msgspec', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

import dataclasses

import pytest
import torch

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.training.policy import features
from kingmaker.training.policy.model import LEVEL_2, Policy
from kingmaker.training.policy.network import PolicySpec
from kingmaker.training.policy.planes import PLANES, SparseConvolution, draw, points
from kingmaker.training.policy.sizes import PRESETS
from tests.plays import match_of, sampled, skirmish

SPEC = PolicySpec(game="hok", sizes=PRESETS["default"], heroes=tuple(range(101, 111)))


@pytest.fixture(scope="module")
def batch():
    return features.collate(features.decode(sampled(match_of(skirmish(0))).take(list(range(0, 2400, 40)))))


def policy(**changes):
    torch.manual_seed(0)
    return Policy(dataclasses.replace(SPEC, **changes))


def total(terms):
    return sum(term.weight * term.total / term.rows.clamp(min=1) for term in terms.values())


def test_units_are_drawn_by_row_from_y_and_column_from_x_and_the_local_view_is_centred():
    units = torch.tensor(
        [[[1, 512, -1024, 1024], [2, 512 + 260, -1024, 512], [2, 512 + 260, -1024, 256], [3, 0, 0, 0], [0] * 4]]
    )
    whole = draw(points(units, None, 24), 1, 24)[0]
    assert {tuple(at): whole[tuple(at)].item() for at in whole.nonzero().tolist()} == {
        (2, 0, 18): 1, (3, 0, 18): 1, (4, 0, 21): 2, (5, 0, 21): 0.75, (6, 12, 12): 1,
    }  # fmt: skip
    local = draw(points(units, units[:, :1, 1:3], 31), 1, 31)[0]
    assert local.nonzero().tolist() == [[2, 15, 15], [3, 15, 15], [4, 15, 30], [5, 15, 30]]


@pytest.mark.parametrize(("pixels", "kernel", "stride"), [(24, 4, 4), (31, 4, 4), (31, 5, 1), (24, 5, 2), (31, 3, 2)])
def test_the_sparse_convolution_equals_the_dense_one_with_its_gradient(batch, pixels, kernel, stride):
    layer, units = SparseConvolution(len(PLANES), pixels, 4, kernel, stride), points(batch["units"][:8], None, pixels)
    outputs = [layer(units, 8), layer.dense(draw(units, 8, pixels))]
    torch.testing.assert_close(*outputs)
    gradients = [torch.autograd.grad(output.sin().sum(), layer.weight)[0] for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_network_gives_the_same_from_drawn_planes(batch, preset):
    network = policy(sizes=PRESETS[preset], terrain=((PLANES.index("bush"), 0, 0, 100),)).network
    few = {name: values[:4] for name, values in batch.items()}
    whole, local = network.planes(network.units(few))
    drawn = {"global_planes": draw(whole, 4, layout.GLOBAL_PIXELS), "local_planes": draw(local, 4, layout.LOCAL_PIXELS)}
    assert drawn["global_planes"][:, 2 * PLANES.index("bush")].sum() == 4
    torch.testing.assert_close(network(few | drawn)[:2], network(few)[:2], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("changes", [{}, {"vector": False}, {"intents": False}, {"own_past": False}])
def test_a_batch_that_lacks_every_argument_and_intent_still_reaches_every_weight(batch, changes):
    model = policy(**changes)
    idle = batch | {head: torch.full_like(batch[head], -1) for head in features.HEADS}
    terms = model.losses(idle | {"action": torch.zeros_like(batch["action"])})
    total(terms).backward()
    assert terms.keys() == model.losses(batch).keys() and terms["argument"].total == terms["argument"].rows == 0
    assert [
        name for name, each in model.named_parameters() if each.grad is None or not each.grad.isfinite().all()
    ] == []


def test_the_loss_has_four_parts_over_their_own_labels_and_the_correction_leaves_the_network_alone(batch):
    model = policy()
    terms = model.losses(batch)
    assert {name for name, term in terms.items() if term.weight and "corrected" not in name} == {
        "action", "argument", "global_intent", "local_intent",
    }  # fmt: skip
    for head in ("action", "global_intent", "local_intent", *LEVEL_2):
        assert terms[head].rows == (batch[head] >= 0).sum() > 0
    reweighted = model.losses(batch | {"weight": torch.rand(len(batch["weight"])) * 50})
    weights = list(model.network.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(total(terms), weights), torch.autograd.grad(total(reweighted), weights)
    )


def test_only_the_true_actions_head_learns_from_an_argument(batch):
    model, attacks = policy(), batch["action"] == ACTIONS.index("attack")
    model.losses({name: values[attacks] for name, values in batch.items()})["argument"].total.backward()
    learning = model.network.arguments.heads.bias.grad.view(8, -1).any(1)
    assert [ACTIONS[1 + head] for head in learning.nonzero()] == ["attack"]


def test_intents_see_only_the_planes_and_each_switch_removes_its_input(batch):
    other = batch | {name: batch[name].flip(0) for name in ("heroes", "nearby", "own")}
    full, without_vector = policy().network, policy(vector=False).network
    torch.testing.assert_close(full(other).intents, full(batch).intents)
    # Of the line-up, they are told only which hero is playing.
    others, own = batch["line_up"].clone(), batch["line_up"].clone()
    others[:, 1:], own[:, 0] = 999, 999
    torch.testing.assert_close(full(batch | {"line_up": others}).intents, full(batch).intents)
    assert not torch.allclose(
        full(batch | {"line_up": own}).intents["local_intent"], full(batch).intents["local_intent"]
    )
    assert not torch.allclose(full(other).action, full(batch).action)
    torch.testing.assert_close(without_vector(other).action, without_vector(batch).action)
    assert policy(intents=False).network(batch).intents == {}
    forgetful, past = policy(own_past=False).network, {name: batch[name].clone() for name in ("own", "units")}
    past["own"][:, len(layout.STATE) :] = 77
    past["units"][:, layout.MARKS.index("ahead_far"), 1:] = 77
    torch.testing.assert_close(forgetful(batch | past).action, forgetful(batch).action)


def test_an_unknown_hero_is_the_same_whatever_its_id(batch):
    network = policy().network
    low, high = (network(batch | {"line_up": torch.full_like(batch["line_up"], hero)}).action for hero in (5, 999))
    assert torch.equal(low, high) and not torch.equal(low, network(batch).action)


def test_the_answer_for_every_action_agrees_with_what_is_scored_and_ignores_the_rest_of_the_batch(batch):
    model = policy().eval()
    model.inverse_temperature.uniform_(0.7, 1.2)
    every = model(*(batch[name] for name in layout.Observations._fields))
    for head, logits in model.reported(batch).items():
        rows = (batch[head] >= 0).nonzero()[:, 0]
        chances = every[head][rows, batch["action"][rows]] if every[head].dim() == 3 else every[head][rows]
        torch.testing.assert_close(*(each.gather(1, batch[head][rows, None]) for each in (chances, logits[rows].exp())))
    alone = model(*(batch[name][3:4] for name in layout.Observations._fields))
    torch.testing.assert_close(alone, {head: values[3:4] for head, values in every.items()})


def test_mixed_precision_gives_nearly_the_same_loss(batch):
    model = policy()
    with torch.autocast("cpu", torch.bfloat16):
        loss = total(model.losses(batch))
    loss.backward()
    assert loss.item() == pytest.approx(total(model.losses(batch)).item(), rel=0.02)

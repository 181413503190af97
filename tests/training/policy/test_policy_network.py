import dataclasses

import pytest
import torch

from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.training.policy import features
from kingmaker.training.policy.encoders import NumericEmbedding
from kingmaker.training.policy.model import Policy
from kingmaker.training.policy.planes import PLANES, SparseConvolution, points
from kingmaker.training.policy.spec import PolicySpec
from tests.bench.dense_policy import DenseConvolution, draw, make_dense, with_planes
from tests.plays import match_of, sampled, skirmish

PRESETS = ("default", "paper")
SPEC = PolicySpec(game="hok", heroes=tuple(range(101, 111)))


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
    whole = draw(points(units)[0], 24)[0]
    assert {tuple(at): whole[tuple(at)].item() for at in whole.nonzero().tolist()} == {
        (2, 0, 18): 1, (3, 0, 18): 1, (4, 0, 21): 2, (5, 0, 21): 0.75, (6, 12, 12): 1,
    }  # fmt: skip
    local = draw(points(units)[1], 31)[0]
    assert local.nonzero().tolist() == [[2, 15, 15], [3, 15, 15], [4, 15, 30], [5, 15, 30]]


@pytest.mark.parametrize(("pixels", "kernel", "stride"), [(24, 4, 4), (31, 4, 4), (31, 5, 1), (24, 5, 2), (31, 3, 2)])
def test_the_sparse_convolution_equals_the_dense_one_with_its_gradient(batch, pixels, kernel, stride):
    layer, units = SparseConvolution(len(PLANES), pixels, 4, kernel, stride), points(batch["units"][:8])[pixels == 31]
    outputs = [layer(units), DenseConvolution(layer)(draw(units, pixels))]
    torch.testing.assert_close(*outputs)
    gradients = [torch.autograd.grad(output.sin().sum(), layer.weight)[0] for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_network_gives_the_same_from_drawn_planes(batch, preset):
    network = policy(preset=preset, terrain=((PLANES.index("bush"), 0, 0, 100),)).network
    few = {name: values[:4] for name, values in batch.items()}
    drawn = with_planes(network, few)
    assert drawn["global_planes"][:, 2 * PLANES.index("bush")].sum() == 4
    sparse = network(few)
    make_dense(network)
    torch.testing.assert_close(network(drawn)[:2], sparse[:2], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "changes", [{}, {"preset": "paper"}, {"vector": False}, {"intents": False}, {"own_past": False}]
)
def test_a_batch_that_lacks_every_argument_and_intent_still_reaches_every_weight(batch, changes):
    model = policy(**changes)
    idle = batch | {head: torch.full_like(batch[head], -1) for head in features.HEADS}
    terms = model.losses(idle | {"action": torch.zeros_like(batch["action"])})
    total(terms).backward()
    assert terms.keys() == model.losses(batch).keys() and terms["argument"].total == terms["argument"].rows == 0
    assert [
        name for name, each in model.named_parameters() if each.grad is None or not each.grad.isfinite().all()
    ] == []


@pytest.mark.parametrize("preset", PRESETS)
def test_the_loss_has_four_parts_over_their_own_labels(batch, preset):
    terms = policy(preset=preset).losses(batch)
    assert {name for name, term in terms.items() if term.weight} == {"action", "argument", *features.INTENTS}
    for head in features.HEADS:
        assert 0 < terms[head].rows.item() == pytest.approx((batch[head] >= 0).sum().item())


def test_the_papers_preset_trains_unweighted_with_l2_on_every_weight(batch):
    model = policy(preset="paper", l2=1e-3)
    reweighted = batch | {"weight": torch.rand(len(batch["weight"])) * 50}
    assert total(model.losses(batch)) == total(model.losses(reweighted))
    model.penalty().backward()
    for each in model.parameters():
        torch.testing.assert_close(each.grad, 2e-3 * each)


def test_in_the_papers_preset_intents_see_the_images_alone_and_pass_gradients_on(batch):
    network = policy(preset="paper").network
    other = batch | {name: batch[name].flip(0) for name in ("line_up", "heroes", "nearby", "own")}
    torch.testing.assert_close(network(other).intents, network(batch).intents, rtol=0, atol=0)
    assert not torch.allclose(network(other).action, network(batch).action)
    # The place within a pixel, and the marks of the hero's past, are not in the paper's planes.
    units = batch["units"].clone()
    units[:, 1 : len(layout.MARKS), 1:] = 77
    torch.testing.assert_close(network(batch | {"units": units}).intents, network(batch).intents, rtol=0, atol=0)
    output = network(batch)
    assert torch.autograd.grad(output.action[:, 0].sum(), network.intents["global_intent"].weight, retain_graph=True)[
        0
    ].any()
    assert torch.autograd.grad(output.intents["local_intent"][:, 0].sum(), network.images[0].first.weight)[0].any()


def test_only_the_true_actions_head_learns_from_an_argument(batch):
    model, attacks = policy(), batch["action"] == ACTIONS.index("attack")
    model.losses({name: values[attacks] for name, values in batch.items()})["argument"].total.backward()
    learning = model.network.arguments.heads.bias.grad.view(7, -1).any(1)
    assert [ACTIONS[2 + head] for head in learning.nonzero()] == ["attack"]
    assert not model.network.arguments.move.bias.grad.any()


@pytest.mark.parametrize("preset", PRESETS)
def test_with_only_the_planes_it_sees_no_clock_timer_or_line_up(batch, preset):
    other = batch | {name: batch[name].flip(0) for name in ("line_up", "own")} | {"units": batch["units"].clone()}
    other["units"][:, 1 : len(layout.MARKS), 3] = 77
    for name in ("heroes", "nearby"):
        other[name] = torch.cat([batch[name][..., :1], batch[name].flip(0)[..., 1:]], 2)
    inputs = layout.Observations._fields
    for vector in (False, True):
        answers = [policy(preset=preset, vector=vector)(*map(each.get, inputs)) for each in (batch, other)]
        assert all(torch.equal(answers[0][head], answers[1][head]) != vector for head in ("action", "move_direction"))


def test_the_other_switches_remove_their_inputs(batch):
    assert policy(intents=False).network(batch).intents == {}
    forgetful, past = policy(own_past=False).network, {name: batch[name].clone() for name in ("own", "units")}
    past["own"][:, len(layout.STATE) :] = 77
    past["units"][:, layout.MARKS.index("ahead_far"), 1:] = 77
    torch.testing.assert_close(forgetful(batch | past).action, forgetful(batch).action)


def test_past_dropout_hides_from_some_samples_what_the_switch_hides_from_all_and_only_in_training(batch):
    dropping, whole, hidden = (policy(**each).network for each in ({"past_dropout": 0.5}, {}, {"own_past": False}))
    answers = dropping(batch).action
    kept, dropped = (torch.isclose(answers, each(batch).action, atol=1e-6).all(1) for each in (whole, hidden))
    assert (kept != dropped).all() and 0.3 < kept.float().mean() < 0.7
    torch.testing.assert_close(dropping.eval()(batch).action, whole(batch).action)


def test_numbers_are_cut_at_their_quantiles_and_constants_take_no_piece():
    numbers = torch.stack([torch.arange(1000.0) ** 2, torch.arange(1000) % 2, torch.ones(1000)], 1)
    embedding = NumericEmbedding(11, 1)
    embedding.fit(numbers)
    assert embedding.feature.bincount(minlength=3).tolist() == [10, 1, 0]
    assert embedding.low[embedding.feature == 0].sqrt().tolist() == pytest.approx(range(0, 1000, 100), abs=1)


@pytest.mark.parametrize("preset", ["default", pytest.param("paper", marks=pytest.mark.cluster)])
def test_a_step_is_one_graph_in_which_no_shape_depends_on_the_data(batch, preset):
    model, few = (
        policy(preset=preset, hero_dropout=0.1, past_dropout=0.1),
        {name: values[:4] for name, values in batch.items()},
    )
    assert total(torch.compile(model.losses, fullgraph=True, backend="eager")(few)).isfinite()
    # A tensor on this device has no values, so anything that would make a host wait for one fails.
    total(model.to("meta").losses({name: values.to("meta") for name, values in few.items()})).backward()


def test_the_scenes_are_numbered_as_in_a_match():
    assert layout.SCENES == SCENES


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

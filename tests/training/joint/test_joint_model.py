import copy
import json

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
from hypothesis import given, settings, strategies as st

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.tables.frames import frames
from kingmaker.training.engine.loader import tensors
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.model import inputs
from kingmaker.training.joint.paper import combine
from kingmaker.training.registry.storage import read_model, save_model
from tests import dumps
from tests.joint_lakes import request_for, riot_lake, trained

CHANCE = "blue_win_probability"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return riot_lake(tmp_path_factory.mktemp("joint"), range(60))


@pytest.fixture(scope="module")
def models(lake):
    """The properties hold by construction, so the default preset is given arbitrary weights."""
    default = trained(request_for(lake, steps=2))
    torch.manual_seed(1)
    for parameter in default.parameters():
        parameter.data.normal_(std=0.7)
    return {"default": default, "paper": trained(request_for(lake, steps=3, preset="paper", hidden=8))}


@pytest.fixture(scope="module")
def model(models):
    return models["default"]


def match_of(number):
    (match,), _ = read_documents([json.dumps(half).encode() for half in dumps.riot(number)])
    return match


def values(model, table):
    return model.predict(table).drop_columns(["match_id", "t_s", "gold_age_s"]).to_pandas()


def changed(table, **columns):
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def test_the_papers_worked_example():
    terms = combine(*map(torch.tensor, ([0.82, 0.76, 0.75], [0.56, 0.30, 0.14], 0.7, [0.85, 0.15])))
    assert (terms[:3] / 0.85).tolist() == pytest.approx([0.459, 0.228, 0.105], abs=5e-4)
    assert terms[:3].sum() / 0.85 == pytest.approx(0.792, abs=5e-4)
    assert terms.sum() == pytest.approx(0.778, abs=5e-4)


def test_the_papers_window_repeats_the_newest_frame_and_stays_in_its_match():
    table = pa.table({"match_id": list("aaaaabb"), "t_s": [0, 30, 60, 90, 120, 30, 0]})
    expected = [[0, 0, 0, 0], [0, 1, 1, 1], [0, 1, 2, 2], [0, 1, 2, 3], [1, 2, 3, 4], [6, 5, 5, 5], [6, 6, 6, 6]]
    assert FrameArrays(table).window(4).tolist() == expected


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_contributions_and_the_side_bias_add_up(models, preset):
    model, table = models[preset], frames([match_of(100)])
    result = values(model, table)
    total = result.drop(columns=CHANCE).sum(axis=1)
    with torch.no_grad():  # what the loss is taken of, which `predict` does not use
        trained_chance = model(tensors(inputs(model.spec, FrameArrays(table)))).logit.sigmoid()
    np.testing.assert_allclose(1 / (1 + np.exp(-total)) if preset == "default" else total, trained_chance, atol=1e-5)
    np.testing.assert_allclose(result[CHANCE], trained_chance, atol=1e-5)
    assert (result.filter(like="contribution_").abs().max() > 0).all()


@pytest.mark.parametrize("number", range(100, 104))
def test_swapping_the_teams_flips_every_contribution(model, number):
    match = match_of(number)
    swapped = copy.deepcopy(match)
    for each in (*swapped.players, *swapped.events):
        each.team = 1 - each.team
    for series in swapped.series:
        series.values["x"], series.values["y"] = GAMES["lol"].mirror(series.values["x"], series.values["y"])
    before, after = (values(model, frames([each])) for each in (match, swapped))
    np.testing.assert_allclose(after.filter(like="contribution_"), -before.filter(like="contribution_"), atol=2e-4)
    np.testing.assert_array_equal(after["side_bias"], before["side_bias"])


@pytest.mark.parametrize("preset", ["default", "paper"])
@settings(max_examples=5)
@given(st.permutations(range(1, 6)), st.permutations(range(1, 6)))
def test_player_order_is_irrelevant(models, preset, blue, red):
    table = frames([match_of(100)])
    moves = {
        f"{side}_{old}_": f"{side}_{new}_"
        for side, order in (("blue", blue), ("red", red))
        for old, new in enumerate(order, 1)
    }
    names = [
        next((name.replace(old, new) for old, new in moves.items() if name.startswith(old)), name)
        for name in table.column_names
    ]
    np.testing.assert_allclose(
        values(models[preset], table.rename_columns(names)), values(models[preset], table), atol=1e-4
    )


@settings(max_examples=60)
@given(st.sampled_from(["gold", "kills", "towers"]), st.integers(0, 1), st.integers(0, 24), st.integers(1, 4))
def test_more_gold_kills_or_towers_never_lowers_a_sides_chance(model, field, side, frame, amount):
    match = match_of(100 + amount)
    richer = copy.deepcopy(match)
    if field == "gold":
        frame -= frame % 2  # when gold is observed
        richer.series[0].values["gold"][frame // 2, 5 * side : 5 * side + 5] *= 1 + amount**3 / 100
    else:
        extra = {"kind": field.removesuffix("s"), "team": side, "killer": 5 * side + 1, "victim": 5 - 5 * side + amount}
        richer.events += [msgspec.structs.replace(match.events[0], t_ms=frame * 30_000, **extra)] * amount
    before, after = (frames([each]) for each in (match, richer))
    sign = 1 - 2 * side
    assert sign * (after[f"{field}_lead"][frame].as_py() - before[f"{field}_lead"][frame].as_py()) > 0
    assert sign * (model.forecast(after).logit[frame] - model.forecast(before).logit[frame]) >= -1e-5


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_cutting_a_match_short_changes_no_earlier_prediction(models, preset):
    match, timeline = dumps.riot(100)
    whole = values(models[preset], frames([match_of(100)]))
    for minutes in (1, 4, 9):
        cut = timeline | {"info": {"frames": timeline["info"]["frames"][: minutes + 1], "frameInterval": 60_000}}
        (short,), _ = read_documents([json.dumps(half).encode() for half in (match, cut)])
        kept = 2 * minutes + 1
        np.testing.assert_allclose(values(models[preset], frames([short]))[:kept], whole[:kept], atol=1e-5)


@pytest.mark.parametrize(("preset", "window"), [("default", 1), ("paper", 4)])
def test_a_live_update_needs_only_a_fixed_number_of_frames(models, preset, window):
    table = frames([match_of(100)])
    recent = [table[max(end - window, 0) : end] for end in range(1, len(table) + 1)]
    updates = [values(models[preset], each)[CHANCE].tolist()[-1] for each in recent]
    assert updates == pytest.approx(values(models[preset], table)[CHANCE].tolist(), abs=1e-5)


def test_unknown_heroes_are_neutral(model):
    table = frames([match_of(100)])
    strangers = {name: pc.add(table[name], 9000) for name in table.column_names if name.endswith("_hero")}
    assert not values(model, changed(table, **strangers))["contribution_draft"].any()
    assert model.draft_chance([9001, 9002], [9003]) == model.draft_chance([], [])


def test_years_after_its_training_it_forgets_the_heroes_and_is_as_sure_of_the_rest(model):
    table = frames([match_of(30)])
    then, later = (values(model, changed(table, epoch_day=pc.add(table["epoch_day"], days))) for days in (0, 20_000))
    assert then["contribution_draft"].abs().min() > 1e-3 > later["contribution_draft"].abs().max()
    np.testing.assert_array_equal(later["contribution_gold"], then["contribution_gold"])


def test_a_missing_group_gets_no_credit_and_its_weight_passes_to_the_leads_that_imply_it(model):
    table = frames([match_of(100)])
    without = table.drop_columns([name for name in table.column_names if "towers" in name])
    before, after = values(model, table), values(model, without)
    assert not after["contribution_towers"].any()
    assert not np.allclose(after["contribution_gold"], before["contribution_gold"])
    for name in ("side_bias", "contribution_map", "contribution_draft"):
        np.testing.assert_allclose(after[name], before[name], atol=1e-6)


def test_a_model_that_needs_an_unknown_feature_says_so(model, tmp_path):
    save_model(model, tmp_path)
    (tmp_path / "model.json").write_text((tmp_path / "model.json").read_text().replace('"kills_mean"', '"morale"'))
    with pytest.raises(KingmakerError, match="needs the feature 'morale'"):
        read_model(tmp_path)


def test_the_papers_synergy_and_opposition_vary_with_the_time_node(models):
    model, table = copy.deepcopy(models["paper"]), frames([match_of(100)])
    before = model.forecast(table).logit
    model.network.by_node.data[2] += 5  # from 325 s to 487 s
    moved = (model.forecast(table).logit != before).nonzero()[:, 0] * 30
    assert (moved.min(), moved.max()) == (330, 480 + 90)  # the window reaches three frames back


def test_another_games_match_is_refused(model):
    matches, _ = read_documents([json.dumps(dumps.opendota()).encode()])
    with pytest.raises(KingmakerError, match="for lol 5v5, not for dota2"):
        model.predict(frames(matches))


def test_the_draft_is_the_sum_of_powers_synergies_and_counters(model):
    blue, red = [3, 8, 11], [5, 20]
    b, r = ([model.spec.heroes.index(hero) for hero in team] for team in (blue, red))
    power, synergy = model.power_curves([0])[:, 0], model.synergy()
    expected = power[b].sum() - power[r].sum() + model.counters()[np.ix_(b, r)].sum()
    expected += (synergy[np.ix_(b, b)].sum() - synergy[np.ix_(r, r)].sum()) / 2
    empty, drafted = torch.tensor(model.draft_chances([([], []), (blue, red)])).logit()
    assert drafted - empty == pytest.approx(expected, abs=1e-5)
    with pytest.raises(KingmakerError, match="all different"):
        model.draft_chance([3, 3], [])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_saved_model_predicts_the_same(models, preset, tmp_path):
    save_model(models[preset], tmp_path)
    again, table = read_model(tmp_path), frames([match_of(100)])
    assert again.predict(table) == models[preset].predict(table)
    assert again.trained_on == models[preset].trained_on
    assert again.power_curves([0, 600]).shape == (30, 2)
    description = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(description | {"format": 99}))
    with pytest.raises(KingmakerError, match="later release"):
        read_model(tmp_path)

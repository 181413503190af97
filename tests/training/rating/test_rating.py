import dataclasses
import itertools
import json
import math

import numpy as np
import pytest
from msgspec.structs import replace

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.ingest.scoreboards.reader import read_scoreboard
from kingmaker.pipelines.match.box_scores import numbers
from kingmaker.training.engine.config import TrainConfig
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import Request, make_plan
from kingmaker.training.rating import task
from kingmaker.training.rating.config import RatingConfig
from kingmaker.training.rating.data import labelled
from kingmaker.training.rating.features import CONTEXT, inputs
from kingmaker.training.rating.model import Rating
from kingmaker.training.rating.rate import CONTRIBUTIONS, rate_matches
from kingmaker.training.rating.shapley import shapley
from kingmaker.training.registry.storage import read_model, save_model
from tests.ratings import HEADER, battle, lake_of, linear_scoreboard

WEIGHTS = (3.0, 0.25, -0.5, 0.125, 0.1, 0.05, 0.02, 0.01)


def request_of(data, steps=None, **settings):
    return Request(kind="rating", data=str(data), settings=RatingConfig(**settings), train=TrainConfig(steps=steps))


def trained(data, **settings):
    return fit(make_plan(request_of(data, **settings)))


def figures(model, data):
    request = request_of(data)
    return task.evaluate(model, request, None if request.is_file else request.match_ids("test")).figures


def matches(*numbers):
    return read_documents([json.dumps(battle(number)).encode() for number in numbers])[0]


def predicted(games, model):
    return rate_matches(games, model)["predicted_rating"].to_numpy()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return lake_of(tmp_path_factory.mktemp("rated"), [battle(number, number % 20 > 0) for number in range(400)])


@pytest.fixture(scope="module")
def models(lake):
    context = trained(lake, steps=300)
    return {"context": context} | {preset: trained(lake, preset=preset) for preset in ("linear", "bp", "published")}


def test_the_default_learns_what_the_seven_indicators_cannot_show(lake, models):
    scored = figures(models["context"], lake)
    linear = scored["baselines"]["least_squares"]["rmse"]
    assert scored["preset"] == "context"
    assert scored["rmse"] < 0.6 * linear
    assert scored["without_context"]["rmse"] < 1.15 * linear
    assert not models["context"].trained_on.intersection(request_of(lake).match_ids("test"))


@pytest.mark.parametrize("preset", ["context", "linear", "bp", "published"])
def test_explanations_add_up_and_survive_saving(lake, models, preset, tmp_path):
    model, games = models[preset], matches(1001, 1002)
    table = rate_matches(games, model)
    parts = numbers(table, ["base_rating", *CONTRIBUTIONS])
    assert parts.sum(1) == pytest.approx(table["predicted_rating"].to_numpy(), abs=1e-12)
    lines = labelled(request_of(lake)).lines[:50]
    base, added, context = model.explain(lines)
    assert base + added.sum(1) + context == pytest.approx(model.rate(lines), abs=1e-9)
    save_model(model, tmp_path)
    assert rate_matches(games, read_model(tmp_path)) == table


def test_shapley_values_equal_the_average_over_every_order():
    def terms(box):
        return np.column_stack([box[:, [0, 1, 2, 6]].prod(1), box[:, 3] ** 2, np.sin(box[:, 4]), box[:, 5]])

    box, usual = np.random.default_rng(0).uniform(0, 2, (2, 3, 7))
    expected = np.zeros_like(box)
    for order in itertools.permutations(range(7)):
        mixed = np.where(np.argsort(order) < np.arange(8)[:, None, None], box, usual)
        ratings = terms(mixed.reshape(-1, 7)).sum(1).clip(2, 4).reshape(8, -1)
        expected[:, order] += np.diff(ratings, axis=0).T / math.factorial(7)
    assert shapley(terms, ((0, 1, 2, 6), (3,), (4,), (5,)), box, usual, (2, 4))[1] == pytest.approx(expected)


def test_a_rating_depends_on_no_ones_rating_and_no_other_match(models):
    [game] = matches(1001)
    blind = replace(game, players=[replace(player, rating=None) for player in game.players[::-1]])
    alone = predicted([game], models["context"])
    assert predicted([blind], models["context"])[::-1] == pytest.approx(alone, abs=1e-5)
    assert predicted([game, *matches(1002)], models["context"])[:10] == pytest.approx(alone, abs=1e-5)


def test_later_dates_are_of_the_latest_season(models):
    [game] = matches(1039)
    latest, later, undated, early = (
        predicted([replace(game, started_at=when)], models["context"])
        for when in (game.started_at, 4_000_000_000, None, 1_500_000_000)
    )
    assert later.tolist() == latest.tolist()
    assert np.abs(early - latest).max() > max(0.3, np.abs(undated - latest).max())


def test_wild_lines_and_new_heroes_stay_on_the_scale(models):
    [game] = matches(1001)
    game.players[0] = replace(game.players[0], kills=200, hero=9999, role=None, damage=1e12)
    game.players[5] = replace(game.players[5], deaths=200)
    ratings = predicted([game, replace(game, match_id="instant", duration_ms=0)], models["context"])
    assert ((ratings >= 0) & (ratings <= 16 + 1e-9)).all()


def test_only_whole_teams_give_totals(tmp_path):
    rows = [("1,a", 20)] * 5 + [("1,b", 20)] * 5 + [("2,a", 20)] * 5 + [("3,a", 25)] * 4 + [("4,a", 30)] * 5
    lines = [f"{side},2,1,3,{share},{share},{share},50" for side, share in rows]
    (tmp_path / "board.csv").write_text("\n".join([f"match,team,{HEADER}", *lines]))
    context = inputs(read_scoreboard(tmp_path / "board.csv").lines, (), (), 5)["context"]
    team, enemy = (np.nan_to_num(context[:, CONTEXT.index(f"{side}_kills")]).tolist() for side in ("team", "enemy"))
    assert (team, enemy) == ([10] * 15 + [0] * 9, [10] * 10 + [0] * 14)


def test_a_small_scoreboard_gives_its_weights_and_exchange_rates(tmp_path):
    board = linear_scoreboard(tmp_path / "board.csv", WEIGHTS)
    model = trained(board)
    scored = figures(model, board)
    assert model.formula.weights == pytest.approx(WEIGHTS)
    assert [scored["a_death_costs"][name] for name in ("kills", "assists")] == pytest.approx([2, 4])
    assert sum(scored["indicator_weights"].values()) == pytest.approx(1)
    assert "trained on 40 of these rows" in scored["warning"]


def test_bp_weighs_most_the_indicator_that_decides(tmp_path):
    board = linear_scoreboard(tmp_path / "board.csv", (2, 0, 0, 0, 0.3, 0, 0, 0), rows=200)
    scored = figures(trained(board, preset="bp"), board)
    assert scored["scaled_rmse"] < 0.03
    assert scored["indicator_weights"]["damage_share"] > 0.5
    assert sum(scored["indicator_weights"].values()) == pytest.approx(1)


def test_fine_tuning_starts_from_the_model_and_keeps_its_vocabulary(models, tmp_path):
    board = linear_scoreboard(tmp_path / "board.csv", WEIGHTS)
    request = dataclasses.replace(request_of(board), start=models["context"])
    tuned = fit(make_plan(request))
    assert tuned.spec.heroes == models["context"].spec.heroes
    assert figures(tuned, board)["rmse"] < 0.7 * figures(models["context"], board)["rmse"]
    with pytest.raises(KingmakerError, match="only the context rating"):
        make_plan(dataclasses.replace(request, start=models["bp"]))


def test_data_that_cannot_train_a_rating_says_why(tmp_path):
    with pytest.raises(KingmakerError, match="none of the selected hok matches has in-game ratings"):
        trained(lake_of(tmp_path, [battle(number, rated=False) for number in range(3)]))
    with pytest.raises(KingmakerError, match="at least 9 rated rows to train on, and there are 5"):
        trained(linear_scoreboard(tmp_path / "few.csv", WEIGHTS, rows=5))


def test_the_published_figures(shared_file):
    train, test = shared_file("rating-train.csv"), shared_file("rating-test.csv")
    linear, bp = trained(train, preset="linear"), trained(train, preset="bp")
    errors = [
        round(figures(model, data)["sse"], 3)
        for model in (Rating.built_in("published", "hok", "5v5"), linear)
        for data in (train, test)
    ]
    assert errors == [4.614, 57.560, 2.788, 51.187]
    assert figures(bp, train)["scaled_rmse"] < 0.1


def test_kpl_ratings_are_within_the_target(real, tmp_path):
    from kingmaker.pipelines.jobs.etl import etl
    from tests.runners import InProcess

    etl([str(real("kpl"))], str(tmp_path / "lake"), runner=InProcess())
    assert figures(trained(tmp_path / "lake", steps=800), tmp_path / "lake")["rmse"] < 0.45

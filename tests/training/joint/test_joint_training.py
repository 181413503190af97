import json
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn import metrics

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.schemas import FRAMES, slot_columns
from kingmaker.training.engine.evaluation import as_json, evaluate, save_evaluation
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import scheduled
from kingmaker.training.joint import comparison, evaluation
from kingmaker.training.joint.cross_validation import cross_validate, forward_blocks
from kingmaker.training.joint.data import Frames
from kingmaker.training.joint.features import GameState
from kingmaker.training.joint.fit import make_plan
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.hero_statistics import FOLDS, HeroStatistics, fold_of
from kingmaker.training.joint.metrics import Outcomes, log_losses
from kingmaker.training.joint.spec import JointSpec
from tests import dumps
from tests.joint_lakes import lake_of, request_for, riot_lake, trained


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return riot_lake(tmp_path_factory.mktemp("joint"), range(80))


@pytest.fixture(scope="module")
def model(lake):
    return trained(request_for(lake))


def frames_of(*documents):
    return frames(read_documents([json.dumps(each).encode() for each in documents])[0])


def line_ups(count, heroes, logit_of, seed=0):
    rng = np.random.default_rng(seed)
    seats = rng.random((count, heroes)).argsort(1)[:, :10]
    columns = {"match_id": np.arange(count).astype(str), "t_s": np.zeros(count, np.int32)}
    columns |= {"blue_wins": rng.random(count) < expit(logit_of(seats[:, :5], seats[:, 5:]))}
    columns |= dict(zip(slot_columns("hero"), seats.T + 1, strict=True))
    return pa.table([pa.array(columns.get(f.name, [None] * count), f.type) for f in FRAMES], FRAMES)


def fit_line_ups(lake, table):
    pq.write_table(table, path := f"{lake}-{len(table)}.parquet")
    request, data = request_for(lake), ds.dataset(path)
    plan = make_plan(request, Frames(data, table["match_id"].to_pylist()), Frames(data, []))
    plan.schedule = scheduled(plan.schedule, type(request.train)(steps=250))
    return fit(plan)


def test_planted_synergies_and_counters_are_recovered(lake):
    angle = np.random.default_rng(1).permutation(20) * np.pi / 10
    synergy, counters = 0.17 * np.cos(3 * (angle[:, None] - angle)), 0.17 * np.sin(angle[:, None] - angle)

    def logit(blue, red):
        def pairs(matrix, rows, columns):
            return matrix[rows[:, :, None], columns[:, None]].sum((1, 2))

        return (pairs(synergy, blue, blue) - pairs(synergy, red, red)) / 2 + pairs(counters, blue, red)

    model, upper = fit_line_ups(lake, line_ups(10_000, 20, logit)), np.triu_indices(20, 1)
    assert spearmanr(model.synergy()[upper], synergy[upper]).statistic > 0.8
    assert spearmanr(model.counters()[upper], counters[upper]).statistic > 0.8


def test_line_ups_that_mean_nothing_leave_it_near_a_coin(lake):
    known, fresh = (line_ups(count, 100, lambda blue, red: 0, seed) for seed, count in enumerate((2000, 6000)))
    logits = fit_line_ups(lake, known).forecast(fresh).logit.numpy()
    assert log_losses(logits, 0.5).mean() < np.log(2) + 0.003


def test_a_matchs_hero_statistics_know_nothing_of_it():
    def tables(table):
        arrays, hero_statistics = FrameArrays(table), HeroStatistics(30, 740)
        hero_statistics.add(GameState(arrays, JointSpec.in_units_of(GAMES["lol"], "5v5")), arrays.heroes)
        return hero_statistics.tables()[..., 0], fold_of(arrays)[0]

    table = frames_of(*(half for number in range(30) for half in dumps.riot(number)))
    flipped = np.array(table["blue_wins"]) ^ (np.array(table["match_id"]) == table["match_id"][0].as_py())
    (before, fold), (after, _) = (
        tables(table),
        tables(table.drop_columns("blue_wins").append_column("blue_wins", [flipped])),
    )
    # All tables share one scale, which any result moves a little.
    same = [np.corrcoef(before[each, :, 0], after[each, :, 0])[0, 1] > 1 - 1e-9 for each in range(FOLDS + 1)]
    assert same == [each == fold for each in range(FOLDS + 1)]


def test_three_matches_give_a_model_that_follows_the_gold(tmp_path):
    request = request_for(riot_lake(tmp_path, range(3)))
    model, table = trained(request), frames_of(*(half for number in range(10, 30) for half in dumps.riot(number)))
    chance, lead = model.forecast(table).logit.sigmoid().numpy(), table["gold_lead"].to_numpy()
    assert np.abs(chance[table["t_s"].to_numpy() == 0] - 0.5).max() < 0.15
    assert np.corrcoef(chance, lead)[0, 1] > 0.6
    assert json.loads(as_json(evaluate(model, request, "test")))["matches"] == 1


def test_the_paper_preset_of_line_ups_says_so_and_predicts_only_before_the_game(tmp_path):
    dumps.save(tmp_path / "raw/games.jsonl", [dumps.kpl(number) for number in range(40)])
    request = request_for(lake_of(tmp_path / "raw", tmp_path / "lake"), steps=20, preset="paper", hidden=8)
    model = trained(request)
    assert model.spec.groups == ("draft",)
    assert model.predict(frames_of(*dumps.kpl_polls(100)))["t_s"].to_pylist() == [0]
    result = evaluate(model, request, "test")
    assert "line-ups alone" in result.text and "line-ups alone" in result.card


def test_many_line_ups_beside_a_few_timelines_harm_nothing(tmp_path):
    for number in range(8):
        dumps.save(tmp_path / f"few/{number}.jsonl", dumps.kpl_polls(number))
        dumps.save(tmp_path / f"mixed/{number}.jsonl", dumps.kpl_polls(number))
    dumps.save(tmp_path / "mixed/games.jsonl", [dumps.kpl(number) for number in range(100, 400)])
    table = frames_of(*(poll for number in range(1000, 1020) for poll in dumps.kpl_polls(number)))
    few, mixed = (
        log_losses(
            trained(request_for(lake, steps=120)).forecast(table).logit.numpy(), FrameArrays(table).column("blue_wins")
        )
        for lake in (lake_of(tmp_path / name, tmp_path / f"{name}-lake") for name in ("few", "mixed"))
    )
    assert mixed.mean() < few.mean() + 0.03 < 0.55


def test_fine_tuning_adds_new_heroes_and_remembers_its_matches(model, tmp_path):
    for number in range(200, 212):
        match, timeline = dumps.riot(number)
        match["info"]["participants"][0]["championId"] = 777
        dumps.save(tmp_path / f"raw/{number}.json", [match, timeline])
    tuned = trained(request_for(lake_of(tmp_path / "raw", tmp_path / "lake"), steps=5, start=model))
    assert tuned.spec.heroes == (*model.spec.heroes, 777)
    assert tuned.trained_on > model.trained_on
    assert tuned.power_curves([300])[-1] != 0
    assert np.corrcoef(tuned.power_curves([300])[:-1, 0], model.power_curves([300])[:, 0])[0, 1] > 0.7


def test_evaluation_has_baselines_plots_and_a_card_and_admits_to_training_matches(lake, model, tmp_path):
    request = request_for(lake, steps=3, hidden=8)
    honest = evaluate(model, type(request)(**vars(request) | {"slow_baselines": True}), "test")
    assert honest.figures["log_loss"] < 0.6
    assert "warning" not in honest.figures
    baselines = honest.figures["baselines"]
    assert {"gold", "logistic", "svm", "lstm", "lightgbm", "paper", "without_role"} <= set(baselines)
    assert {baseline["frames"] for baseline in baselines.values()} == {honest.figures["frames"]}
    assert baselines["coin"]["log_loss"] == pytest.approx(np.log(2))
    assert all(baselines[name]["log_loss"] < 0.62 for name in ("gold", "logistic", "logistic_time", "lightgbm"))
    for baseline in baselines.values():
        assert baseline["model_gain"]["log_loss"] == pytest.approx(baseline["log_loss"] - honest.figures["log_loss"])
    assert [row["minute"] for row in honest.figures["by_minute"]] == list(range(0, 13, 2))
    save_evaluation(honest, tmp_path)
    assert {"reliability.png", "group-weights.png", "power-curves.png", "model-card.md"} <= {
        p.name for p in tmp_path.iterdir()
    }
    assert f"trained on {len(model.trained_on)}" in evaluate(model, request, "all").text


def test_cross_validation_scores_later_matches_once_and_never_the_test_split(lake):
    request = request_for(lake, steps=5)
    (point,) = cross_validate(request, 2, [20]).figures["curve"]
    assert point["matches"] == (80 - len(request.match_ids("test"))) * 2 // 3  # the first third only trains
    assert point["training_matches"] == 20


def test_scores_agree_with_scikit_learn_and_intervals_count_matches():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=400).round(1)
    wins, chances = rng.random(400) < expit(2 * logits), expit(logits)
    scores = Outcomes(wins, np.arange(400)).scores(logits)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(wins, chances))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(wins, chances))
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(wins, chances))
    assert scores["intervals"]["calibration_slope"][0] < 2 < scores["intervals"]["calibration_slope"][1]
    repeated = Outcomes(wins.repeat(30), np.arange(400).repeat(30)).scores(logits.repeat(30))
    assert repeated["intervals"]["log_loss"] == pytest.approx(scores["intervals"]["log_loss"])


def test_folds_run_forward_in_time_and_keep_a_series_together():
    ids = [str(number) for number in range(30)]
    days = [date(2024, 1, 30 - number) for number in range(30)]
    matches = pa.table({"match_id": ids, "date": days, "series_id": [str(number // 4) for number in range(30)]})
    blocks = [list(map(int, block)) for block in forward_blocks(matches, ids, 3)]
    assert [each for block in blocks for each in block] == list(range(29, -1, -1))
    assert len(blocks) == 3 and sum(len({each // 4 for each in block}) for block in blocks) == 8


@pytest.mark.parametrize("split", ["validation", "all"])
def test_no_baseline_is_fitted_or_tuned_on_a_match_that_it_scores(lake, model, split, monkeypatch):
    scored = []

    def spy(request, spec, train, validation, test, names):
        assert {*train.match_ids, *validation.match_ids}.isdisjoint(test.match_ids)
        scored.extend(test.match_ids)
        return comparison.baseline_logits(request, spec, train, validation, test, ["gold"])

    monkeypatch.setattr(evaluation, "baseline_logits", spy)
    request = request_for(lake)
    assert evaluate(model, request, split).figures["baselines"]["gold"]["log_loss"] < 0.65
    assert sorted(scored) == request.match_ids(split)

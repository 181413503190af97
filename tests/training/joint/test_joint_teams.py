import json

import numpy as np
import pyarrow as pa
import pytest
from msgspec.structs import replace

from kingmaker.pipelines.ingest.reading import read_documents
from kingmaker.pipelines.tables.frames import frames
from kingmaker.training.engine.evaluation import evaluate
from kingmaker.training.joint import serving
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.teams import Teams
from kingmaker.training.registry.storage import read_model, save_model
from tests import dumps
from tests.joint_lakes import lake_of, request_for, trained

DAY_S = 86_400


def game(number, blue, red, winner):
    """Level in every way until its end."""
    document = dumps.opendota(number, minutes=5)
    for player in document["players"]:
        player["gold_t"] = [4 * t + number % 7 * (player["player_slot"] == 0) for t in player["times"]]
    names = {"radiant_team": {"name": blue}, "dire_team": {"name": red}, "radiant_win": winner == blue}
    return document | names | {"start_time": 1_700_000_000 + number * DAY_S}


def season(folder, numbers, strong, weak):
    games = [game(n, *((strong, weak) if n % 2 else (weak, strong)), strong) for n in numbers]
    return lake_of(dumps.save(folder / "games.jsonl", games), folder / "lake")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return season(tmp_path_factory.mktemp("teams"), range(1, 41), "Owls", "麻雀")


@pytest.fixture(scope="module")
def model(lake):
    return trained(request_for(lake))


def form(model, blue, red, day=41):
    (match,), _ = read_documents([json.dumps(game(41, blue, red, blue)).encode()])
    match = replace(match, started_at=day and 1_700_000_000 + day * DAY_S)
    return model.predict(frames([match]))["contribution_teams"].to_numpy()


def test_the_stronger_team_is_favoured_on_either_side_however_its_name_is_typed(model, tmp_path):
    favoured = form(model, "Owls", "麻雀")
    assert favoured[0] >= favoured[-1] > 0.5
    np.testing.assert_allclose(form(model, "麻雀", "\N{NO-BREAK SPACE}ＯWLS"), -favoured, atol=1e-6)
    save_model(model, tmp_path)
    np.testing.assert_array_equal(form(read_model(tmp_path), "Owls", "麻雀"), favoured)


def test_an_unknown_or_unnamed_team_is_average(model):
    assert not form(model, "Newcomers", None).any()
    assert 0 < form(model, "Owls", "Newcomers")[0] < form(model, "Owls", "麻雀")[0]


def test_a_strength_fades_with_the_years_and_an_undated_match_is_recent(model):
    now, later, long_after, undated = (form(model, "Owls", "麻雀", day)[0] for day in (40, 400, 5000, None))
    assert now > later > long_after == 0
    assert undated == pytest.approx(now, abs=0.05)


def test_fine_tuning_keeps_the_old_teams_and_learns_new_ones(model, tmp_path):
    tuned = trained(request_for(season(tmp_path, range(200, 230), "Hawks", "Wrens"), start=model))
    assert form(tuned, "Hawks", "Wrens", 230)[0] > 0.3
    assert form(tuned, "Owls", "麻雀")[0] == pytest.approx(form(model, "Owls", "麻雀")[0], rel=0.1)


def test_a_baseline_is_told_the_teams_too(model, lake):
    baselines = evaluate(model, request_for(lake), "all").figures["baselines"]
    assert baselines["logistic_all"]["log_loss"] < baselines["logistic"]["log_loss"] - 0.1


def test_served_frames_carry_the_names(model, lake):
    rows = serving.example(model, request_for(lake))
    assert serving.predict(model, rows, None)["contribution_teams"].abs().min() > 0.3
    assert not model.predict(pa.table({"match_id": ["1"], "t_s": [0]}))["contribution_teams"][0].as_py()


def test_teams_are_left_out_on_request(lake):
    assert "teams" not in trained(request_for(lake, steps=1, teams=False)).spec.groups


def test_a_team_that_changes_its_name_keeps_its_row():
    teams = Teams().including([("betboom", "#1")] * 3 + [("bb", "#1")] * 2 + [("owls", None)] * 3, np.zeros(8))
    table = pa.table(
        {"t_s": [0] * 4, "blue_team": ["BB", "New", "BetBoom", "Owls"], "blue_team_id": [None, "1", None, "7"]}
    )
    assert teams.names == ("betboom", "owls")
    assert teams.rows(FrameArrays(table)).tolist() == [[1, 0], [1, 0], [1, 0], [2, 0]]

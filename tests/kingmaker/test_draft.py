"""Draft questions."""

import json

import numpy as np
import pytest

import kingmaker
from kingmaker.analysis.draft_forecast import History
from kingmaker.cli import main
from kingmaker.pipelines.lake.selection import Selection
from tests import joint_lakes, leagues


def test_picks_are_the_open_heroes_ranked_for_their_own_side(model_folder):
    model = kingmaker.load_model("joint", model_folder("hok"))
    advice = kingmaker.draft(["Lian Po"], "小乔，107", banned=108, blue_used=[109, 110], red_used=[111], model=model)
    assert (advice.blue, advice.red) == (["Lian Po"], ["Xiao Qiao", "Zhao Yun"])
    assert advice.blue_win_probability == model.draft_chance([105], [106, 107])
    blue, red = ([pick for pick in advice.picks.to_pylist() if pick["team"] == side] for side in ("blue", "red"))
    heroes = set(model.spec.heroes) - {105, 106, 107, 108}
    assert ({pick["hero"] for pick in blue}, {pick["hero"] for pick in red}) == (heroes - {109, 110}, heroes - {111})
    best_blue = max(model.draft_chance([105, pick["hero"]], [106, 107]) for pick in blue)
    best_red = max(1 - model.draft_chance([105], [106, 107, pick["hero"]]) for pick in red)
    assert (blue[0]["win_probability"], red[0]["win_probability"]) == pytest.approx((best_blue, best_red))
    assert red[0]["change"] == pytest.approx(best_red - (1 - advice.blue_win_probability), abs=1e-6)
    assert red[0]["win_probability"] > red[-1]["win_probability"]


def test_the_command_suggests_nothing_to_a_full_side_and_keeps_to_a_pool(model_folder, capsys):
    command = ["draft", "--model", model_folder("hok"), "--blue", "105,106", "107", "--blue", "108", "109"]
    assert main([*command, "--among", "110", "111", "105", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert {(pick["team"], pick["hero"]) for pick in answer["picks"]} == {("red", 110), ("red", 111)}
    assert main([*command, "--language", "zh", "--top", "2"]) == 0
    out = capsys.readouterr().out
    assert f"蓝方胜率: {answer['blue_win_probability']:.1%}  廉颇、小乔" in out
    assert len(out.partition("红方下一手推荐")[2].splitlines()) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--blue", "Lian Pao"], "did you mean Lian Po?"),
        (["--blue", "105", "--ban", "廉颇"], "Lian Po, who is banned"),
        (["--red", "105", "--red-used", "105"], "already used by red"),
        (["--blue", "105", "105"], "all different"),
        (["--blue", "105,106,107,108,109,110"], "at most 5"),
        (["--game", "lol"], "not of lol"),
    ],
)
def test_an_impossible_draft_is_refused(arguments, cause, model_folder, capsys):
    assert main(["draft", "--model", model_folder("hok"), *arguments]) == 1
    assert cause in capsys.readouterr().err


@pytest.fixture(scope="module")
def league_model(league_lake):
    return joint_lakes.trained(joint_lakes.request_for(league_lake, steps=10))


def test_greedy_picks_fill_every_position_and_five_of_a_kind_get_no_chance(league_lake, league_model):
    blue, red = [], [135, 136]
    for _ in range(5):
        picks = kingmaker.draft(blue, red, model=league_model).picks.to_pylist()
        assert picks[0]["position"] == leagues.POSITIONS[leagues.code_of(picks[0]["hero"])]
        blue.append(picks[0]["hero"])
    assert len(set(map(leagues.code_of, blue))) == 5
    for data in (None, league_lake):
        advice = kingmaker.draft([109, 114, 119, 124, 129], model=league_model, data=data)
        assert advice.blue_win_probability is None and not len(advice.picks)
        assert "unlike any seen" in advice.why and "at Jungle" in advice.why


def test_the_next_choice_follows_the_order_the_series_rule_and_the_teams_habits(league_lake, league_model):
    def advised(*picks, **more):
        advice = kingmaker.draft(*picks, model=league_model, data=league_lake, **more)
        likely = advice.likely.to_pandas()
        return advice, likely[(likely.team == advice.turn["team"]) & (likely.kind == advice.turn["kind"])]

    advice, next_one = advised(blue_team="狼队")
    assert (advice.turn, next_one.hero.iloc[0]) == ({"team": "blue", "kind": "ban"}, 144)
    assert next_one.probability.sum() == pytest.approx(1, abs=1e-3)
    assert advice.deny == advice.likely.to_pandas().query("team == 'red' and kind == 'pick'").hero_name[:3].tolist()
    assert advised(blue_team="C Club")[1].hero.iloc[0] != 144
    advice, next_one = advised([105], [106], red_used=[107], banned=[108])
    assert advice.turn == {"team": "red", "kind": "pick"}
    assert not {105, 106, 107, 108} & set(next_one.hero) and leagues.code_of(106) not in map(
        leagues.code_of, next_one.hero[:5]
    )


def test_with_a_lake_alone_the_command_forecasts_but_gives_no_chance(league_lake, no_registry, capsys):
    assert main(["draft", "--data", league_lake, "--first", "red", "--top", "2", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["blue_win_probability"], answer["turn"]["team"], len(answer["likely"])) == (None, "red", 8)
    assert main(["draft", "--data", league_lake, "--language", "zh"]) == 0
    assert capsys.readouterr().out.startswith("轮到蓝方禁用。别放给对面：")


def test_a_forecast_sees_no_later_choice(league_lake):
    history = History(league_lake, Selection())
    list(history.replay(len(history.matches)))
    assert history.habits.no_repeats
    draft = history._drafted(history.matches[-1], history.matches[-3:-1])
    for step in (0, 5, 12, 17):
        cut = draft._replace(heroes=np.where(np.arange(18) < step, draft.heroes, -1))
        assert history.habits.features(cut)[step] == pytest.approx(history.habits.features(draft)[step], abs=1e-5)


def test_evaluate_draft_needs_only_a_lake(league_lake, mixed_lake, no_registry, capsys):
    assert main(["evaluate", "draft", "--data", league_lake, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["matches"], figures["choices"]) == (27, 27 * 18)
    assert figures["top_5"] > figures["baselines"]["popularity"]["top_5"] + 0.05
    assert main(["evaluate", "draft", "--data", mixed_lake, "--game", "lol"]) == 1
    assert "Riot does not" in capsys.readouterr().err

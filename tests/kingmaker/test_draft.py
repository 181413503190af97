"""Draft questions."""

import json

import pytest

import kingmaker
from kingmaker.cli import main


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
    assert len(out.partition("红方的最佳下一手")[2].splitlines()) == 4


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

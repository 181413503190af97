"""Scouting: the figures, what counts as a finding, and the page."""

import numpy as np
import pytest
from scipy import stats

import kingmaker
from kingmaker.analysis.scouting import Average, Scouting, Wins
from kingmaker.api.lake_matches import lake_matches
from kingmaker.cli import main
from tests import leagues

pytestmark = pytest.mark.usefixtures("no_registry")


def test_the_tests_are_the_usual_ones():
    assert Wins.of([(True, 0.5)] * 8 + [(False, 0.5)] * 2) == pytest.approx((8, 10, 5, stats.binomtest(8, 10).pvalue))
    values = [3.0, -1.0, 4.0, 1.0, 5.0]
    expected = stats.ttest_1samp(values, 0)
    assert Average.of(values) == pytest.approx((2.4, 5, expected.confidence_interval().high - 2.4, expected.pvalue))
    assert Average.of([9.0, 9.1]).p == 1


def test_phases_add_up_to_the_results_and_what_the_model_learnt_of_them_is_hidden(mixed_lake, model_folder):
    matches, model = lake_matches(mixed_lake, game="lol")[0], kingmaker.load_model("joint", model_folder("lol"))
    sides = [match.winner for match in matches]
    scouting = Scouting(matches, sides, model)
    starts = np.array([game.own(timeline.chance[0]) for game, timeline in scouting.timed])
    assert sum(each.mean * each.games for each in scouting.phases().values()) == pytest.approx(100 * (1 - starts).sum())
    assert not any(timeline.parts["draft"].any() for _, timeline in scouting.timed)
    assert scouting.form()["unseen"].games == 40 - len(model.trained_on | model.validated_on)
    ahead = scouting.leads()["ahead"]
    assert ahead.won == ahead.games > ahead.expected >= 0.75 * ahead.games > 0


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("zh", 360)])
def test_the_page_of_a_renamed_team_from_box_scores(language, width, league_lake, visit, tmp_path):
    out, games = tmp_path / "scout.html", len(lake_matches(league_lake, team="1")[0])
    assert main(["scout", "狼队", "--data", league_lake, "--out", str(out), "--language", language]) == 0
    page = visit(out.as_uri(), width)
    assert page.inner_text("h1") == "重庆狼队" and games == len(lake_matches(league_lake, team="qg")[0]) > 30
    assert page.inner_text(".findings b") == {"en": f"{games}–0", "zh": f"{games}胜0负"}[language]
    assert page.locator(".pair > section:visible").count() == 2  # form and gold: there is no timeline
    assert page.locator(".pools h3").count() == 8 and "Team <b>A" in page.inner_text(".matches")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".matches a").count() == 10
    page.click(".matches a")
    assert lake_matches(league_lake, team="1", last=1)[0][0].match_id in page.inner_text("article:visible .eyebrow")


def test_a_few_games_give_no_finding_and_training_games_are_marked(mixed_lake, model_folder, visit, tmp_path):
    out = tmp_path / "scout.html"
    command = ["scout", "战队1", "--data", mixed_lake, "--out", str(out), "--last", "6", "--model", model_folder("hok")]
    assert main(command) == 0
    page = visit(out.as_uri())
    assert page.inner_text(".findings").startswith("Nothing")
    trained = kingmaker.load_model("joint", model_folder("hok")).trained_on
    games = lake_matches(mixed_lake, team="战队1", last=6)[0]
    assert page.locator(".seen").count() == sum(match.match_id in trained for match in games) > 0


def test_a_team_that_is_unclear_is_not_guessed(league_lake, tmp_path, capsys):
    for team, cause in [
        ("team", f"{leagues.TEAMS[1]} or Team B?"),
        ("C Clup", "did you mean C Club"),
        ("", "no one team"),
    ]:
        assert main(["scout", team, "--data", league_lake, "--out", str(tmp_path / "a.html")]) == 1
        assert cause in capsys.readouterr().err

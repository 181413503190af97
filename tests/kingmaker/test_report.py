"""What the report says, and the page in Chromium."""

import numpy as np
import pyarrow as pa
import pytest
import torch

import kingmaker
from kingmaker.analysis.timeline import Timeline
from kingmaker.cli import main
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Event
from kingmaker.report import LANGUAGES, writer
from kingmaker.report.play import play
from kingmaker.report.swings import swings
from kingmaker.report.words import MatchNames, Words
from kingmaker.training.joint.features import GROUPS
from tests import dumps

pytestmark = pytest.mark.usefixtures("no_registry")

HOSTILE = """<script>alert(1)</script><a href="https://example.com">'&amp;%{x}{{7*7}}"""


def riot_match(tmp_path, number=77):
    return kingmaker.read_match(dumps.save_riot(tmp_path / str(number), [number]))


def ticks_match(tmp_path):
    header, rows = dumps.tick_dump(9, game="arena", heroes=list(range(1, 11)))
    return kingmaker.read_match(dumps.save_tick_dump(tmp_path / "ticks", header, rows))


def test_both_languages_have_the_same_phrases_and_name_everything():
    english, chinese = (Words(language).phrases for language in LANGUAGES)
    assert english.keys() == chinese.keys()
    assert all(english[name].keys() == chinese[name].keys() for name in english if isinstance(english[name], dict))
    assert english["games"].keys() == GAMES.keys()
    assert english["groups"].keys() > set(GROUPS)
    assert english["taken"].keys() > {name for game in GAMES.values() for name in game.objectives}


@pytest.mark.parametrize(("preset", "base"), [("default", 50), ("paper", 0)])
def test_points_add_up_to_the_chance_and_to_its_change(preset, base, model_folder, tmp_path):
    timeline = Timeline.of(riot_match(tmp_path), kingmaker.load_model("joint", model_folder("lol", preset=preset)))
    assert base + sum(timeline.points.values()) == pytest.approx(100 * timeline.chance, abs=1e-3)
    assert sum(timeline.change(3, 7).values()) == pytest.approx(
        100 * (timeline.chance[7] - timeline.chance[3]), abs=1e-3
    )


def test_the_swings_are_the_three_biggest_and_tell_what_happened(model_folder, tmp_path):
    match, model = riot_match(tmp_path), kingmaker.load_model("joint", model_folder("lol"))
    match.series, match.team_names = [], ("T1", None)
    match.events = [
        Event(100_000, "kill", 0, None, 1, 6),
        *(Event(280_000, "kill", team, None, 1 + 5 * team, 7 - 5 * team) for team in (1, 1, 0)),
        *(Event(290_000, "tower", 1) for _ in range(2)),
        Event(295_000, "objective", 1, "baron"),
        Event(299_000, "objective", 0, "dragon"),
    ]
    known = Timeline.of(match, model)
    steps = np.zeros(len(known.chance))
    steps[[4, 10, 15, 20]] = 1, -3, 0.1, 1.5
    columns = {name: np.zeros(len(steps)) for name in known.predictions.column_names}
    columns |= {"t_s": known.t_s, "blue_win_probability": 1 / (1 + np.exp(-steps.cumsum()))}
    columns |= {"contribution_kills": steps.cumsum() * 0.75, "contribution_towers": steps.cumsum() * 0.25}
    timeline = Timeline(match, model, known.frames, pa.table(columns))
    names = MatchNames(match, Words("en"))
    found = swings(timeline, names)
    assert [swing[:3] for swing in found] == [(90, 120, 0), (270, 300, 1), (570, 600, 0)]
    assert (found[1].before, found[1].after) == pytest.approx((0.269, 0.881), abs=1e-3)
    assert [swing.cause for swing in found] == [
        f"T1 killed {names.units[6]} without loss. The model credits kills (+17) and towers (+6).",
        "Red won the fighting 2–1, and took 2 towers and Baron, though T1 took a dragon. "
        "The model credits kills (+46) and towers (+15).",
        "T1 gained without a kill, tower or objective. The model credits kills (+20) and towers (+7).",
    ]
    assert swings(timeline, MatchNames(match, Words("zh")))[1].cause == (
        "红方打出1换2，并拿下2座防御塔和纳什男爵，T1则拿下一条龙。模型主要归因于击杀（+46）和防御塔（+15）。"
    )


def test_polls_have_their_rises_marked_as_events(model_folder, tmp_path):
    match = kingmaker.read_match(dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(2, 420_000)))
    events = Timeline.of(match, kingmaker.load_model("joint", model_folder("hok"))).events
    assert [(event.t_ms, event.team) for event in events if event.kind == "tower"] == [(270_000, 0)] * 2 + [
        (270_000, 1)
    ]
    assert [(event.name, event.team) for event in events if event.kind == "objective"] == [("tyrant", 0)]


def test_reds_intents_are_turned_back_onto_the_map_and_deaths_leave_gaps(model_folder, tmp_path):
    match, policy = ticks_match(tmp_path), kingmaker.load_model("policy", model_folder("arena", "policy"))
    policy.forward = lambda own, **_: {"global_intent": torch.eye(576)[2 * 24 + 5].repeat(len(own), 1)}
    shown = play(match, policy, MatchNames(match, Words("en")))
    peaks = {(team, *np.argwhere(np.array(cells) == 99).ravel().tolist()) for _, team, cells in shown["intents"]}
    assert peaks == {(0, 2, 5), (1, 21, 18)}
    assert [step for step, scene in enumerate(shown["scenes"]["heroes"][5][2]) if scene == "-"] == [20, 21, 22, 23]


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("zh", 360)])
def test_a_page_has_every_chart_and_shows_hostile_names_as_text(language, width, model_folder, visit, tmp_path):
    match, out = ticks_match(tmp_path), tmp_path / "报告 #1.html"
    match.team_names, match.league, match.match_id = (HOSTILE, "</script><!--"), HOSTILE, HOSTILE
    match.players[0].hero, match.players[0].hero_name = 999, HOSTILE
    for player in match.players:
        player.kills = player.deaths = player.assists = player.gold = player.damage = player.damage_taken = player.unit
    models = {"joint": model_folder("arena"), "policy": model_folder("arena", "policy")}
    kingmaker.write_report(match, out, language=language, **models)
    page = visit(out.as_uri(), width)
    drawn = page.eval_on_selector_all(".chart:has(svg)", "charts => charts.map(chart => chart.dataset.chart)")
    assert len(drawn) == page.locator(".chart").count()
    assert set(drawn) == {"curve", "group", "power", "scenes", "intent"}
    for where in ("title", ".side.blue h1", ".heroes", ".eyebrow", ".curve", ".scenes", ".players", ".intents"):
        assert HOSTILE in page.text_content(where)
    assert (page.locator("script").count(), page.locator("a").count()) == (1, 0)
    assert Words(language)("page.chance", team=HOSTILE) in page.inner_text("h2")
    assert page.locator(".rating b").count() == 10
    assert page.evaluate("document.documentElement.scrollWidth") == width
    plotted = page.eval_on_selector(".curve", "chart => chart.data.at(-1).y")
    assert plotted == pytest.approx(100 * kingmaker.predict(match, models["joint"])[2].to_numpy(), abs=0.01)


def test_several_matches_get_an_index(model_folder, visit, tmp_path, capsys):
    raw, out = dumps.save_riot(tmp_path / "raw", [71, 72, 73]), tmp_path / "all.html"
    (raw / "timeline" / "73.json").unlink()
    (raw / "broken.json").write_text("{")
    assert main(["report", str(raw), "--out", str(out), "--model", model_folder("lol")]) == 0
    assert "broken.json" in capsys.readouterr().err
    page = visit(out.as_uri())
    assert page.locator("article:visible").count() == 0
    page.click("text=NA1_72")
    page.wait_for_selector("article:visible .curve svg")
    assert "NA1_72" in page.inner_text("article:visible .eyebrow")
    page.click("article:visible .home")
    page.click(".index >> text=NA1_73")
    assert "no timeline" in page.inner_text("article:visible .notes")


def test_very_many_matches_are_spread_over_files(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MATCHES_PER_FILE", 2)
    kingmaker.write_report(
        dumps.save_riot(tmp_path / "raw", range(3)), tmp_path / "a b.html", joint=model_folder("lol")
    )
    assert 'href="./a%20b_matches/2.html#match-1"' in (tmp_path / "a b.html").read_text("utf-8")
    last = (tmp_path / "a b_matches" / "2.html").read_text("utf-8")
    assert last.count("<article") == 1
    assert 'href="../a%20b.html"' in last


def test_it_does_without_a_policy_a_rating_or_a_whole_match(model_folder, tmp_path):
    out, match = tmp_path / "report.html", ticks_match(tmp_path)
    kingmaker.write_report(match, out, joint=model_folder("arena"))
    assert "No policy is registered" in out.read_text("utf-8")
    for settings in ({}, {"preset": "paper"}, {"role": False}):
        polls = dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(50)[:12])
        kingmaker.write_report(polls, out, joint=model_folder("hok", **settings))
        assert all(words in out.read_text("utf-8") for words in ("In progress", "published Honor of Kings formula"))
    match.players, match.winner, match.events = match.players[:1], None, []
    kingmaker.write_report(match, out, joint=model_folder("arena"), policy=model_folder("arena", "policy"))
    assert "Only 1 of the heroes" in out.read_text("utf-8")


def test_mistakes_are_named_and_write_nothing(model_folder, tmp_path, capsys):
    raw, model = dumps.save_riot(tmp_path / "raw", [1]), ["--model", model_folder("lol")]
    for arguments, cause in [
        (["--model", "kingmaker-lol-joint@champion"], "has no kingmaker-lol-joint@champion"),
        (["--model", model_folder("hok")], "not of lol"),
        ([*model, "--rating-model", "models:/missing@champion"], "missing@champion"),
        ([*model, "--out", str(raw / "1.json")], "must end in .html"),
    ]:
        assert main(["report", str(raw), "--out", str(tmp_path / "report.html"), *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


def test_a_real_match(real, model_folder, visit, tmp_path):
    kingmaker.write_report(real("riot-v5") / "cache/EUN1_*", tmp_path / "real.html", joint=model_folder("lol"))
    page = visit((tmp_path / "real.html").as_uri())
    assert page.locator(".swings > li").count() == 3
    assert page.locator(".rating b").count() == 10

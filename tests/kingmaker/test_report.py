"""What the report says, and the page in Chromium."""

import re

import numpy as np
import pyarrow as pa
import pytest
import torch

import kingmaker
from kingmaker.analysis.timeline import Timeline, chances_before
from kingmaker.cli import main
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Event
from kingmaker.report import LANGUAGES, writer
from kingmaker.report.play import play
from kingmaker.report.players import players
from kingmaker.report.swings import swings
from kingmaker.report.words import MatchNames, Words
from kingmaker.training.joint.features import GROUPS
from kingmaker.training.rating.formula import Explanation
from kingmaker.training.rating.model import Rating, RatingSpec
from tests import dumps, joint_lakes, ratings

pytestmark = pytest.mark.usefixtures("no_registry")

HOSTILE = """<script>alert(1)</script><a href="https://example.com">'&amp;%{x}{{7*7}}"""


def riot_match(tmp_path, number=77):
    return kingmaker.read_match(dumps.save_riot(tmp_path / str(number), [number]))


def ticks_match(tmp_path):
    header, rows = dumps.tick_dump(9, game="arena", heroes=list(range(1, 11)))
    return kingmaker.read_match(dumps.save_tick_dump(tmp_path / "ticks", header, rows))


def with_steps(match, model, steps):
    """A timeline whose log-odds move by `steps`, three quarters of it for kills and the rest for towers."""
    known = Timeline.of(match, model)
    total = np.cumsum([steps.get(frame, 0) for frame in range(len(known.chance))])
    columns = {name: np.zeros(len(total)) for name in known.predictions.column_names}
    columns |= {"t_s": known.t_s, "blue_win_probability": 1 / (1 + np.exp(-total))}
    columns |= {"contribution_kills": total * 0.75, "contribution_towers": total * 0.25}
    return Timeline(match, model, known.frames, pa.table(columns))


def tip_at(page, t_s, height=0.5, tap=False):
    page.locator(".curve").scroll_into_view_if_needed()
    box, end_s = page.locator(".curve .grid").first.bounding_box(), int(page.get_attribute(".curve", "data-end"))
    outer = page.locator(".curve").bounding_box()
    (page.touchscreen.tap if tap else page.mouse.move)(
        box["x"] + box["width"] * t_s / end_s, outer["y"] + height * outer["height"]
    )
    return page.inner_text("#tip:visible")


def test_both_languages_have_the_same_phrases_and_name_everything():
    english, chinese = (Words(language).phrases for language in LANGUAGES)
    assert english.keys() == chinese.keys()
    assert all(english[name].keys() == chinese[name].keys() for name in english if isinstance(english[name], dict))
    assert english["games"].keys() == GAMES.keys()
    assert english["groups"].keys() & english["meanings"].keys() > set(GROUPS)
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
    timeline = with_steps(match, model, {4: 1, 10: -3, 15: 0.1, 20: 1.5})
    names = MatchNames(match, Words("en"))
    found = swings(timeline, names)
    assert [swing[:3] for swing in found] == [(90, 120, 0), (270, 300, 1), (570, 600, 0)]
    assert (found[1].before, found[1].after) == pytest.approx((0.269, 0.881), abs=1e-3)
    assert [swing.cause for swing in found] == [
        f"T1 picked off {names.units[6]}. Of the 23 percentage points: kills +17, towers +6.",
        "Red won the fighting 2–1, and took 2 towers and Baron, though T1 took a dragon. "
        "Of the 61 percentage points: kills +46, towers +15.",
        "T1 gained without a kill, tower or objective. Of the 27 percentage points: kills +20, towers +7.",
    ]
    assert swings(timeline, MatchNames(match, Words("zh")))[1].cause == (
        "红方打出1换2，拿下2座塔和大龙；T1换到小龙。胜率涨了61个百分点：人头 +46、防御塔 +15。"
    )


def test_one_swing_is_the_winners(model_folder, tmp_path):
    match, model = riot_match(tmp_path), kingmaker.load_model("joint", model_folder("lol"))
    timeline = with_steps(match, model, {2: 0.6, 8: 0.6, 14: 0.6, 20: -0.3})
    for match.winner, teams in ((0, [0, 0, 0]), (1, [0, 0, 1])):
        assert [swing.team for swing in swings(timeline, MatchNames(match, Words("en")))] == teams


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
    peaks = {(team, *np.argwhere(np.array(cells) == 9).ravel().tolist()) for _, team, cells in shown["intents"]}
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
    drawn = page.eval_on_selector_all(".chart:has(svg)", "charts => charts.map(chart => chart.classList[1])")
    assert len(drawn) == page.locator(".chart").count()
    assert set(drawn) == {"curve", "group", "power", "scenes", "intent"}
    for where in ("title", ".side.blue h1", ".heroes", ".eyebrow", ".curve", ".strips", ".players", ".intents"):
        assert HOSTILE in page.text_content(where)
    assert (page.locator("script").count(), page.locator("a").count()) == (1, 0)
    assert Words(language)("page.chance", team=HOSTILE) in page.inner_text("h2")
    assert page.locator(".rating b").count() == 10
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert out.stat().st_size < 200_000
    assert HOSTILE in tip_at(page, 60)


@pytest.mark.parametrize("width", [1280, 360])
def test_pointing_anywhere_at_a_fight_tells_both_chances_and_every_kill(width, model_folder, visit, tmp_path):
    match, out = riot_match(tmp_path), tmp_path / "report.html"
    match.events = [Event(301_000 + 3000 * n, "kill", 0, None, 1, 6 + n) for n in range(5)]
    kingmaker.write_report(match, out, joint=model_folder("lol"))
    page = visit(out.as_uri(), width, has_touch=True)
    blue, names = (
        round(100 * kingmaker.predict(match, model_folder("lol"))[2][10].as_py()),
        MatchNames(match, Words("en")),
    )
    for height in (0.05, 0.5, 0.9):
        tip = tip_at(page, 305, height, tap=width < 600)
        assert re.findall(r"(\d+)%", tip) == [str(blue), str(100 - blue)]
        assert all(f"kills {names.units[unit]}" in tip for unit in range(6, 11))
        box = page.locator("#tip").bounding_box()
        assert 0 <= box["x"] <= width - box["width"]


def test_a_swings_card_adds_up_and_agrees_with_the_tooltip_and_an_upset_is_told(model_folder, visit, tmp_path):
    match, out = riot_match(tmp_path), tmp_path / "report.html"
    match.winner = int(kingmaker.predict(match, model_folder("lol"))[2][-1].as_py() > 0.5)
    kingmaker.write_report(match, out, joint=model_folder("lol"))
    page = visit(out.as_uri())
    swings = kingmaker.explain(match, model_folder("lol")).to_pylist()
    assert len(swings) == 3
    for swing, card in zip(swings, page.locator(".swings > li").all_inner_texts(), strict=True):
        before, after = map(int, re.findall(r"(\d+)%", card))
        assert f"Of the {after - before} percentage points" in card
        assert sum(int(part.replace("−", "-")) for part in re.findall(r"[+−]\d+", card)) == after - before
        assert f"{swing['team']} {after}%" in " ".join(tip_at(page, swing["end_s"]).lower().split())
    assert "won against the model's last reading" in page.inner_text(".panel .notes")


def test_printed_it_is_dark_on_white_and_needs_no_script_and_has_no_empty_box(model_folder, visit, tmp_path):
    model = kingmaker.load_model("joint", model_folder("lol"))
    model.synergy = model.counters = lambda: np.zeros((len(model.spec.heroes),) * 2)
    kingmaker.write_report(riot_match(tmp_path), tmp_path / "report.html", joint=model)
    page = visit((tmp_path / "report.html").as_uri(), java_script_enabled=False)
    page.emulate_media(media="print")
    colours = page.eval_on_selector_all("h1, h2, h3, .cause", "all => all.map(it => getComputedStyle(it).color)")
    assert max(min(map(int, re.findall(r"\d+", colour))) for colour in colours) < 60
    assert page.locator(".curve .line").first.is_visible()
    assert not {"Synergies", "Counters"} & set(page.locator("h3").all_inner_texts())
    assert page.locator(".groups small").count() == page.locator(".group").count() > 3


def test_play_before_the_horn_is_not_before_the_game(tmp_path):
    match = kingmaker.read_match(dumps.save(tmp_path / "dota.json", dumps.opendota()))
    match.series[0].values["gold"][0, :5] = 200
    timeline = Timeline.of(match, kingmaker.load_model("joint", "starter", game="dota2"))
    assert (timeline.chance[0] > 0.6, chances_before([match], timeline.model)[0]) == (True, 0.5)


def test_a_reason_gives_its_figures_and_never_contradicts_its_row(visit, tmp_path):
    match = kingmaker.read_match(dumps.save(tmp_path / "rated.json", ratings.battle(1)))
    heroes = tuple(player.hero for player in match.players)
    model = Rating(RatingSpec(game="hok", mode="5v5", preset="context", heroes=heroes, width=4))
    model.usual[:] = torch.tensor([3, 3, 5, 90, 20, 20, 60])  # every hero usually deals more damage
    model.explain = lambda lines: Explanation(8.0, np.tile([0, 0, 0, -2.0, 0, 0, 0], (10, 1)), np.zeros(10))
    blue, red = players(Timeline.of(match, kingmaker.load_model("joint")), model, MatchNames(match, Words("en")))[
        "sides"
    ]
    for row in blue + red:
        reason = (False, f"Damage share {row['damage_share']:.0f}%, against this hero's usual 90%")
        assert row["reasons"] == [reason] * (row["damage_share"] < 20)
    kingmaker.write_report(match, tmp_path / "report.html", rating=model)
    assert "usual 90%" in visit((tmp_path / "report.html").as_uri(), 360).inner_text(".players")


def test_a_table_of_leads_with_a_gap_from_the_starter(visit, tmp_path):
    rows = [f"a,{minute},{300 * minute},{-minute},1" for minute in (0, 1, 2, 3, 8, 9)]
    (tmp_path / "leads.csv").write_text("\n".join(["match_id,minute,gold_lead,kills_lead,vision_lead", *rows]))
    assert main(["report", str(tmp_path / "leads.csv"), "--game", "hok", "--out", str(tmp_path / "a.html")]) == 0
    page = visit((tmp_path / "a.html").as_uri(), 360)
    assert page.locator(".score b").all_inner_texts() == ["", "+9", "+2.7k", ""]
    text = page.inner_text("main")
    assert all(words in text for words in ("starter model", "not trained on vision", "No data came in 3:00–8:00"))
    assert "3:00 – 8:00" in text and "spans a gap" in text
    assert page.locator(".curve .gap").count() == 2
    assert ("No new data for 3:00" in tip_at(page, 360), "No new" in tip_at(page, 90)) == (True, False)


def test_a_users_own_column_is_a_group(tmp_path):
    rows = [
        f"hok,{game},{minute},{50 * minute},{minute * (1 - game % 2 * 2)},{('blue', 'red')[game % 2]}"
        for game in range(20)
        for minute in range(8)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["game,match_id,minute,gold_lead,deep_vision_lead,winner", *rows]))
    model = joint_lakes.trained(joint_lakes.request_for(joint_lakes.lake_of(tmp_path / "a.csv", tmp_path / "lake"), 20))
    kingmaker.write_report(kingmaker.read_matches(tmp_path / "a.csv")[0], tmp_path / "a.html", joint=model)
    html = (tmp_path / "a.html").read_text("utf-8")
    assert "<h3>deep vision</h3>" in html and "deep vision +" in html and "not trained on" not in html


def test_tables_of_gold_leads_alone_get_an_index(tmp_path):
    table = b"match_id,minute,gold_lead\na,0,0\na,1,500\nb,0,0\nb,1,-500\n"
    kingmaker.write_report(table, tmp_path / "a.html", game="hok")
    assert (tmp_path / "a.html").read_text("utf-8").count("Latest chance for Blue") == 2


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


def test_links_outlive_a_remake_and_the_index_filters_by_team(model_folder, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MATCHES_PER_FILE", 2)
    matches, out = kingmaker.read_matches(dumps.save_riot(tmp_path / "raw", range(5))), tmp_path / "a b.html"
    matches[2].team_names, matches[2].match_id = (None, HOSTILE), "第 2 局#%41"
    kingmaker.write_report(matches[1:], out, joint=model_folder("lol"))
    page = visit(out.as_uri())
    page.select_option("select", HOSTILE)
    assert re.search(r"12 min 20 s.*Kills.*Winner's lowest chance", page.inner_text(".index li:visible"), re.DOTALL)
    page.click(".index li:visible a")
    page.wait_for_url("**/1.html#*")
    link = page.url
    kingmaker.write_report(matches, out, joint=model_folder("lol"))
    page = visit(link)
    page.wait_for_url("**/2.html#*")
    assert "第 2 局" in page.inner_text("article:visible .eyebrow")
    assert "not in this report" in visit(f"{out.as_uri()}#match-lol-9").inner_text("#missing:visible")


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
    out = ["--out", str(tmp_path / "report.html")]
    for arguments, cause in [
        (["--model", "kingmaker-lol-joint@champion"], "has no kingmaker-lol-joint@champion"),
        (["--model", model_folder("hok")], "not of lol"),
        ([*model, "--rating-model", "models:/missing@champion"], "missing@champion"),
        ([*model, "--out", str(raw / "1.json")], "must end in .html"),
        ([*model, "--out", str(dumps.save(tmp_path / "2.html", dumps.riot(2)[0]))], "overwrite the input"),
    ]:
        assert main(["report", str(raw), *out * ("--out" not in arguments), *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


def test_a_real_match(real, model_folder, visit, tmp_path):
    kingmaker.write_report(real("riot-v5") / "cache/EUN1_*", tmp_path / "real.html", joint=model_folder("lol"))
    page = visit((tmp_path / "real.html").as_uri())
    assert page.locator(".swings > li").count() == 3
    assert page.locator(".added").count() == 10

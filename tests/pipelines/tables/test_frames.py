import numpy as np
import pyarrow as pa
import pytest
from msgspec.structs import replace

from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.match.model import Event, Match, Player, series
from kingmaker.pipelines.tables import schemas
from kingmaker.pipelines.tables.frames import frames
from tests import dumps, kaiwu_logs
from tests.reading import by_time, only_match


@pytest.fixture(scope="module")
def matches(tmp_path_factory):
    """One of every source."""
    folder = dumps.save_tick_dump(tmp_path_factory.mktemp("sources"), *dumps.tick_dump())
    documents = [*dumps.riot(1), dumps.opendota(5), *dumps.kpl_polls(), dumps.kpl(2), dumps.camp(), *kaiwu_logs.log()]
    dumps.save(folder / "rest.jsonl", documents)
    found, rejects = read_matches([folder])
    assert (len(found), rejects) == (7, [])
    return found


def cut(match, t_ms):
    return replace(
        match,
        winner=None,
        finished=False,
        duration_ms=t_ms,
        totals={},
        players=[Player(unit=each.unit, team=each.team, hero=each.hero) for each in match.players],
        series=[each.before(t_ms + 1) for each in match.series],
        events=[event for event in match.events if event.t_ms <= t_ms],
        ticks=match.ticks and {name: rows[match.ticks["t_ms"] <= t_ms] for name, rows in match.ticks.items()},
    )


def features(match, until_ms):
    return [row | {"blue_wins": None} for t_s, row in by_time(match).items() if 1000 * t_s <= until_ms]


@pytest.mark.parametrize("t_ms", [2000, 32_000, 62_000, 95_000, 122_000, 209_000, 302_000])
def test_no_feature_of_any_source_knows_its_future(matches, t_ms):
    for match in matches:
        if match.duration_ms > t_ms and match.depth != "line_up":
            assert features(cut(match, t_ms), t_ms - 2000) == features(match, t_ms - 2000)


@pytest.mark.parametrize("v5", [True, False])
@pytest.mark.parametrize("finished", [True, False])
def test_a_riot_timeline_cut_short_keeps_its_earlier_frames(v5, finished):
    match, timeline = dumps.riot(4, v5=v5)
    whole = only_match(match, timeline)
    del timeline.get("info", timeline)["frames"][8:]
    if not finished:
        info = match.get("info", match)
        info |= {"teams": [], "gameDuration": 0, "gameEndTimestamp": None}
    assert features(only_match(match, timeline), 10**9) == features(whole, 420_000)


def test_a_batch_equals_its_matches_one_by_one(matches):
    assert frames(matches) == pa.concat_tables([frames([match]) for match in matches])
    assert frames([]) == schemas.FRAMES.empty_table()


def test_running_statistics_of_a_lead():
    leads = [None, 100, -300, 500, 200, 0, 900]
    gold = [(None, None) if lead is None else (1000 + lead, 1000) for lead in leads]
    match = Match(
        game="hok", match_id="1", source="test", duration_ms=180_001, players=[Player(unit=1, team=0, hero=1)]
    )
    match.series = [series(range(0, 180_001, 30_000), gold=gold)]
    match.events, match.logged = [Event(60_000, "kill", 1), Event(60_001, "kill", 1)], ("kills",)
    table = frames([match]).to_pydict()
    assert table["gold_lead"] == leads
    assert table["gold_lead_max"] == [None, 100, 100, 500, 500, 500, 900]
    assert table["gold_lead_min"] == [None, 100, -300, -300, -300, -300, -300]
    assert table["gold_lead_mean"][:6] == [None, 100, -100, 100, 125, 100]
    assert table["gold_lead_change"] == [None, 0, -400, 800, -300, -200, 900]
    assert table["gold_lead_change_2min"] == [None, 0, -400, 400, 100, -100, 1200]
    assert table["kills_lead"] == [0, 0, -1, -2, -2, -2, -2]
    assert table["towers_lead"] == [None] * 7


def test_scene_shares_cover_the_past_thirty_seconds(tmp_path):
    header, rows = dumps.tick_dump(tick_ms=1000)
    t_ms, unit = rows["t_ms"].to_numpy(), rows["unit"].to_numpy()
    # Unit 1 hits a minion at 41 to 50 s, so it farms through 52 s: 12 of blue's 150 ticks up to 60 s.
    farming = (unit == 1) & (t_ms > 40_000) & (t_ms <= 50_000)
    rows = rows.drop_columns(["action", "target_kind"]).append_column("action", [np.where(farming, "attack", "move")])
    rows = rows.append_column("target_kind", [np.where(farming, "minion", None)])
    by_second = by_time(read_matches([dumps.save_tick_dump(tmp_path, header, rows)])[0][0])
    assert [by_second[t]["blue_share_lane_farm"] for t in (30, 60, 90)] == [0, pytest.approx(12 / 150), 0]
    assert (by_second[60]["red_share_navigation"], schemas.SCENES[int(by_second[60]["blue_1_scene"])]) == (
        1,
        "navigation",
    )

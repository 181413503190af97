from kingmaker.pipelines.tables.matches import matches_table
from tests import dumps
from tests.reading import by_time, only_match, reasons


def test_frames_and_header():
    match = only_match(dumps.opendota())
    rows, (header,) = by_time(match), matches_table([match]).to_pylist()
    assert [header[name] for name in ("patch", "league", "blue_team", "red_bans")] == [
        "7.34",
        "The League",
        "Alpha",
        [99],
    ]
    assert (rows[0]["blue_kills"], rows[0]["red_1_deaths"]) == (1, 1)
    assert [rows[420][name] for name in ("gold_lead", "red_towers", "blue_roshan", "blue_barracks")] == [2100, 1, 1, 1]
    assert match.players[0].damage_taken == 700
    assert rows[420]["blue_1_x"] is rows[420]["blue_level"] is None


def test_times_can_start_late():
    document = dumps.opendota()
    for player in document["players"]:
        player |= {name: player[name][1:] for name in ("times", "gold_t", "xp_t", "lh_t")}
    rows = by_time(only_match(document))
    assert (rows[30]["blue_gold"], rows[60]["blue_gold"]) == (None, 1500)


def test_the_match_ends_when_the_ancient_falls():
    document = dumps.opendota(minutes=30)
    document["objectives"][-1]["time"] = 599
    match = only_match(document)
    assert (max(by_time(match)), match.series[0].t_ms[-1]) == (570, 540_000)


def test_only_heroes_count_as_kills():
    document = dumps.opendota()
    document["players"][1]["kills_log"] = [{"time": 5, "key": "npc_dota_lone_druid_bear1"}]
    assert by_time(only_match(document))[30]["blue_kills"] == 1


def test_an_unparsed_match_is_a_line_up():
    document = dumps.opendota() | {"objectives": None, "picks_bans": {}}
    for player in document["players"]:
        player |= dict.fromkeys(("times", "gold_t", "xp_t", "lh_t", "kills_log")) | {"rank_tier": {}}
    assert only_match(document).depth == "line_up"


def test_missing_gold_is_unknown():
    document = dumps.opendota()
    document["players"][0]["gold_t"][0] = None
    del document["players"][9]["gold_t"]
    rows = by_time(only_match(document))
    assert [rows[0]["blue_gold"], rows[60]["blue_gold"], rows[60]["red_gold"], rows[60]["red_xp"]] == [
        None,
        1500,
        None,
        300,
    ]


def test_a_match_without_a_winner_is_kept():
    assert by_time(only_match(dumps.opendota() | {"radiant_win": None, "objectives": []}))[0]["blue_wins"] is None


def test_rejects():
    cheated = dumps.opendota()
    cheated["players"][0]["gold_t"][0] = 10**10
    assert reasons(cheated) == {"unsupported_mode"}
    assert reasons({"error": "Not Found"}) == {"error_body"}
    assert reasons(dumps.opendota() | {"game_mode": 23}) == {"unsupported_mode"}

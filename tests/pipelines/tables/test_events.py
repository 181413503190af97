from kingmaker.pipelines.tables.events import events_table
from kingmaker.pipelines.tables.matches import matches_table, players_table
from kingmaker.pipelines.tables.schemas import EVENTS
from tests import dumps
from tests.reading import only_match


def test_the_draft_comes_first_and_in_order_then_what_was_played():
    table = events_table([only_match(dumps.kpl(2)), only_match(dumps.opendota())])
    rows = table.select(
        ["game", "draft_order", "t_ms", "kind", "team", "name", "hero", "victim", "assists"]
    ).to_pylist()
    assert [(row["draft_order"], row["kind"]) for row in rows[:11]] == list(enumerate(["ban"] + ["pick"] * 10, 1))
    assert [tuple(row.values())[1:] for row in rows[11:16]] == [
        (1, None, "ban", "red", None, 99, None, None),
        (None, -20_000, "kill", "blue", None, 1, 6, None),
        (None, 100_000, "kill", "red", None, 6, 1, None),
        (None, 200_000, "tower", "red", None, None, None, None),
        (None, 250_000, "objective", "blue", "roshan", None, None, None),
    ]
    assert table.schema == events_table([]).schema == EVENTS


def test_assists_are_heroes_and_none_is_not_unknown():
    match, timeline = dumps.riot(1)
    timeline["info"]["frames"][1]["events"][0]["assistingParticipantIds"] = [2, 9]
    heroes = [player["championId"] for player in match["info"]["participants"]]
    assists = events_table([only_match(dumps.opendota()), only_match(match, timeline)])["assists"].to_pylist()
    assert assists[7:10] == [None, [heroes[1], heroes[8]], []]


def test_a_team_keeps_its_id_and_a_match_its_series():
    row = matches_table([only_match(dumps.opendota() | {"series_id": 5, "dire_team_id": 8, "radiant_team_id": 0})])
    assert row.select(["series_id", "blue_team_id", "red_team_id"]).to_pylist() == [
        {"series_id": "5", "blue_team_id": None, "red_team_id": "8"}
    ]


def test_each_of_a_team_s_players_has_a_name_and_a_position_of_its_own():
    document = dumps.opendota()
    for player, lane, gold in zip(document["players"], (1, 3, 2, 1, 3), (6, 7, 13, 15, 11), strict=False):
        player |= {"lane_role": lane, "total_gold": 1000 * gold}
    players = players_table([only_match(document)])
    assert players["hero_name"][1].as_py() == "Axe"
    assert players["position"].to_pylist() == [
        "hard_support",
        "soft_support",
        "middle",
        "carry",
        "offlane",
        *[None] * 5,
    ]

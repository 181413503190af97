import random
from datetime import date

from kingmaker.pipelines.tables.matches import matches_table, players_table
from tests import dumps
from tests.reading import by_time, only_match, parse


def test_a_final_box_score_is_a_line_up_with_no_observation():
    match = only_match(dumps.kpl(2))
    (row,) = matches_table([match]).to_pylist()
    assert (row["winner"], row["date"], row["blue_team"], row["blue_bans"]) == (
        "blue",
        date(2023, 11, 14),
        "战队1",
        [199],
    )
    assert (row["blue_towers"], len(row["red_picks"])) == (6, 5)
    ((t_s, frame),) = by_time(match).items()
    assert (t_s, frame["blue_wins"], frame["blue_gold"], frame["red_towers"]) == (0, True, None, None)


def test_players_are_sorted_into_camps_with_shares_in_percent():
    rows = players_table([only_match(dumps.kpl(2))]).to_pylist()
    assert [row["team"] for row in rows] == ["blue"] * 5 + ["red"] * 5
    assert [rows[0][name] for name in ("damage_share", "gold_share", "participation", "rating")] == [20, 20, 30, 8.5]


def test_zero_means_unrated_or_unrecorded():
    document = dumps.kpl(2)
    for player in document["data"]["battle_player_list"]:
        player |= {"mvp_score": 0, "hurt_to_hero_total": 0, "hurt_to_hero_total_rate": 0, "position": 0}
    document["data"]["bp_list"] = None
    row = players_table([only_match(document)]).to_pylist()[0]
    assert [row[name] for name in ("rating", "damage", "damage_share", "role")] == [None] * 4


def test_both_sides_may_have_the_same_hero():
    document = dumps.kpl(2)
    for player in document["data"]["battle_player_list"][:2]:
        player["hero_id"] = 500
    row = by_time(only_match(document))[0]
    assert row["blue_5_hero"] == row["red_5_hero"] == 500


def test_polls_in_any_order_and_repeated_are_one_timeline():
    polls = dumps.kpl_polls(2)
    shuffled = random.Random(0).sample(polls * 2, 2 * len(polls))
    rows = by_time(only_match(shuffled))
    assert rows == by_time(only_match(polls))
    assert list(rows) == list(range(0, 900, 30))
    assert rows[0]["blue_gold"] is None
    # The poll at 350 s is the last before 360 s.
    assert [rows[360][name] for name in ("blue_gold", "gold_lead", "gold_age_s")] == [19_500, 500, 10]
    assert [rows[360][name] for name in ("blue_kills", "red_towers", "blue_tyrant", "blue_1_gold")] == [10, 1, 1, 3900]


def test_a_live_match_is_no_remake_and_has_no_winner():
    match = only_match(dumps.kpl_polls(2)[:5])
    assert (match.finished, match.winner, list(by_time(match))) == (False, None, [0, 30, 60, 90])


def test_the_big_dragon_count_is_a_total():
    polls = dumps.kpl_polls(2)
    for poll in polls[30:]:
        poll["data"]["camp1"] |= {"kill_big_dragon_num": 2, "kill_prophet_dragon_num": 1, "kill_shadow_dragon_num": 1}
        poll["data"]["camp2"] |= {"kill_big_dragon_num": 1, "kill_prophet_dragon_num": 0, "kill_shadow_dragon_num": 0}
    match = only_match(polls)
    row = by_time(match)[870]
    assert [row[name] for name in ("blue_overlord", "red_overlord", "blue_objectives")] == [0, 1, 3]  # and a tyrant
    assert match.totals["overlord"] == (0, 1)


def test_live_towers_stop_at_what_the_map_has_and_the_final_score_is_the_final_response_s():
    polls = dumps.kpl_polls(2)
    for poll in polls[40:-1]:
        poll["data"]["camp1"]["push_tower_num"] = 13
    match = only_match(polls)
    assert (by_time(match)[870]["blue_towers"], match.totals["towers"], match.repairs) == (9, (6, 3), ("towers",))


def test_a_hero_swapped_during_the_draft_is_the_same_match():
    first, second = (dumps.kpl(2, 0, status=1) for _ in range(2))
    first["data"]["battle_player_list"][0]["hero_id"] = 500
    assert only_match([first, second]).players == only_match(second).players
    assert 500 in [player.hero for player in only_match([second, first]).players]
    assert by_time(only_match([first, *dumps.kpl_polls(2)]))[60] == by_time(only_match(dumps.kpl_polls(2)))[60]


def test_a_gap_in_the_polls_shows_in_the_age_of_the_gold():
    polls = dumps.kpl_polls(2)
    rows = by_time(only_match(polls[:10] + polls[25:30] + polls[-1:]))
    assert [rows[t_s]["gold_age_s"] for t_s in (180, 300, 480, 510, 870)] == [10, 110, 290, 0, 280]


def test_a_poll_without_its_players_still_counts():
    polls = dumps.kpl_polls(2)[:10]
    del polls[-1]["data"]["battle_player_list"]
    assert (only_match(polls).duration_ms, len(only_match(polls).players)) == (190_000, 10)


def test_two_teams_games_of_one_day_are_a_series():
    def series(number, stamp, *teams):
        document = dumps.kpl(number)
        document["data"] |= {"battle_id": f"77_{number}_{stamp}", "battle_seq": number}
        for camp, team in enumerate(teams, 1):
            document["data"][f"camp{camp}"]["team_id"] = team
        return matches_table([only_match(document)]).to_pylist()[0]

    first, second = series(1, 1_700_040_000, "7", "8"), series(2, 1_700_067_000, "8", "7")  # past midnight in China
    assert first["series_id"] == second["series_id"] != series(1, 1_700_126_400, "7", "8")["series_id"]
    assert (second["series_game"], second["blue_team_id"]) == (2, "8")


def test_one_id_with_two_line_ups_is_never_merged():
    other = dumps.kpl(3, 30_000, status=1)
    other["data"]["battle_id"] = "77_2_1700000000"
    matches, rejects = parse(dumps.kpl(2), other)
    assert ([match.depth for match in matches], [each.reason for each in rejects]) == (
        ["line_up"],
        ["conflicting_line_up"],
    )

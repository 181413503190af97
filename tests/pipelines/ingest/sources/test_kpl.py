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


def test_one_id_with_two_line_ups_is_never_merged():
    other = dumps.kpl(3, 30_000, status=1)
    other["data"]["battle_id"] = "77_2_1700000000"
    matches, rejects = parse(dumps.kpl(2), other)
    assert ([match.depth for match in matches], [each.reason for each in rejects]) == (
        ["line_up"],
        ["conflicting_line_up"],
    )

from datetime import date

import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.tables.matches import matches_table, players_table
from tests import dumps
from tests.reading import by_time, only_match, parse, reasons


def with_events(*events):
    match, timeline = dumps.riot(1)
    for summary in (*match["info"]["teams"], *match["info"]["participants"]):
        summary |= {"objectives": {}, "kills": None}
    for frame in timeline["info"]["frames"]:
        frame["events"] = []
    timeline["info"]["frames"][1]["events"] = [{"timestamp": 45_000, **event} for event in events]
    return by_time(only_match(match, timeline))


def test_both_api_generations_give_the_same_frames():
    new, old = (by_time(only_match(*dumps.riot(3, v5=v5))) for v5 in (True, False))
    assert (new[0].pop("match_id"), old[0].pop("match_id")) == ("NA1_3", "3")
    assert [row | {"match_id": 0} for row in new.values()] == [row | {"match_id": 0} for row in old.values()]
    assert list(new) == list(range(0, 740, 30))


def test_header_fields():
    match = only_match(*dumps.riot(0))
    (row,) = matches_table([match]).to_pylist()
    assert (row["patch"], row["date"], row["duration_s"]) == ("13.20", date(2023, 11, 14), 740)
    assert (row["blue_bans"], row["red_bans"]) == ([40], [41])
    assert players_table([match])["damage_share"][0].as_py() == pytest.approx(100 / 15)
    assert players_table([match])["rating"].null_count == 10


def test_a_late_stamp_counts_for_its_minute_and_is_carried_forward():
    match, timeline = dumps.riot(1)
    states = timeline["info"]["frames"][2]["participantFrames"]
    rows = by_time(only_match(match, timeline))
    gold = sum(states[str(unit)]["totalGold"] for unit in range(1, 6))
    assert (rows[120]["blue_gold"], rows[120]["gold_age_s"]) == (gold, 0)
    assert (rows[150]["blue_gold"], rows[150]["gold_age_s"]) == (gold, pytest.approx(29.96))


def test_states_go_by_participant_id_and_gaps_are_carried_over():
    match, timeline = dumps.riot(1)
    clean = by_time(only_match(match, timeline))
    frames = timeline["info"]["frames"]
    for frame in frames:
        frame["participantFrames"] = dict(zip("0123456789", reversed(frame["participantFrames"].values()), strict=True))
    frames[3]["participantFrames"] = None
    frames.reverse()
    rows = by_time(only_match(match, timeline))
    assert rows[240] == clean[240] | {name: rows[240][name] for name in rows[240] if name.startswith("gold_lead_")}
    assert (rows[180]["blue_gold"], rows[180]["gold_age_s"]) == (clean[120]["blue_gold"], pytest.approx(59.96))


@pytest.mark.parametrize("offset_ms", [-19_500, 0, 60_000])
def test_the_closing_frame_is_no_observation(offset_ms):
    match, timeline = dumps.riot(1, v5=False)
    timeline["frames"].pop(-2)
    closing = timeline["frames"][-1]
    closing["timestamp"] += offset_ms
    closing["participantFrames"]["1"]["totalGold"] = 999_999
    assert max(row["blue_gold"] for row in by_time(only_match(match, timeline)).values()) < 999_999


def test_duration_is_in_milliseconds_without_an_end_timestamp():
    match, timeline = dumps.riot(1)
    del match["info"]["gameEndTimestamp"]
    match["info"]["gameDuration"] *= 1000
    assert only_match(match, timeline).duration_ms == 740_000


def test_an_invalid_champion_id_is_mended_from_the_name():
    match, _ = dumps.riot(1)
    match["info"]["participants"][0] |= {"championId": 37_290_552, "championName": "MonkeyKing"}
    assert only_match(match).players[0].hero == 62


def test_a_tower_goes_to_the_side_that_did_not_own_it_each_time_it_falls():
    tower = {"type": "BUILDING_KILL", "buildingType": "TOWER_BUILDING", "teamId": 100, "killerId": 0}
    rows = with_events(tower, tower, tower | {"buildingType": "INHIBITOR_BUILDING"})
    assert [(rows[t]["blue_towers"], rows[t]["red_towers"]) for t in (30, 60)] == [(0, 0), (0, 2)]
    assert (rows[60]["red_inhibitor"], rows[60]["red_towers_age_s"], rows[60]["blue_towers_age_s"]) == (1, 15, None)


def test_an_execution_is_a_death_but_no_kill():
    row = with_events({"type": "CHAMPION_KILL", "killerId": 0, "victimId": 7})[60]
    assert (row["blue_kills"], row["red_kills"], row["red_deaths"], row["red_2_death_age_s"]) == (0, 0, 1, 15)


def test_a_monster_that_nobody_killed_counts_for_nobody():
    herald = {"type": "ELITE_MONSTER_KILL", "monsterType": "RIFTHERALD", "killerId": 0, "killerTeamId": 300}
    elder = {"type": "ELITE_MONSTER_KILL", "monsterType": "DRAGON", "monsterSubType": "ELDER_DRAGON", "killerId": 8}
    row = with_events(herald, elder)[60]
    assert (row["blue_objectives"], row["red_objectives"], row["red_elder"], row["red_dragon"]) == (0, 1, 1, 0)
    assert row["red_roshan"] is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gameMode": "ARAM", "mapId": 12}, "unsupported_mode"),
        ({"gameMode": "URF"}, "unsupported_mode"),
        ({"queueId": 840}, "unsupported_mode"),
        ({"endOfGameResult": "Abort_Unexpected"}, "aborted"),
        ({}, "remake"),
    ],
)
def test_matches_that_the_models_do_not_fit_take_their_timeline_with_them(change, reason):
    match, timeline = dumps.riot(1, minutes=12 if change else 3)
    match["info"] |= change
    matches, rejects = parse(match, timeline)
    assert (matches, [(each.match_id, each.reason) for each in rejects]) == ([], [("NA1_1", reason)] * 2)


def test_a_half_alone():
    match, timeline = dumps.riot(1)
    assert reasons(timeline) == reasons(dumps.riot(1, v5=False)[1]) == {"missing_match"}
    ((t_s, row),) = by_time(only_match(match)).items()
    assert (t_s, row["blue_gold"], row["blue_kills"]) == (0, None, None)


@pytest.mark.parametrize(
    ("match_path", "timeline_path"),
    [
        ("{}.json", "timeline/{}.json"),
        ("m/{}_info.json", "t/{}_timeline.json"),
        ("{}/match.json", "{}/timeline.json"),
        ("day{}/game.json", "day{}/timelines/game.json"),
    ],
)
def test_older_timelines_pair_by_file_name(tmp_path, match_path, timeline_path):
    expected = []
    for number in (1, 2, 3):
        match, timeline = dumps.riot(number, v5=False)
        for player in match["participants"]:
            player["stats"]["kills"] = 99  # so that the content cannot pair them
        dumps.save(tmp_path / match_path.format(number), match)
        dumps.save(tmp_path / timeline_path.format(number), timeline)
        expected.append(by_time(only_match(match, timeline)))
    matches, rejects = read_matches([tmp_path])
    assert ([by_time(match) for match in matches], rejects) == (expected, [])


def test_older_timelines_under_any_name_pair_by_content(tmp_path):
    pairs = [dumps.riot(number, v5=False) for number in (1, 2, 3)]
    dumps.save(tmp_path / "a.jsonl", [match for match, _ in pairs])
    dumps.save(tmp_path / "b.jsonl", [timeline for _, timeline in reversed(pairs)])
    assert [by_time(match) for match in read_matches([tmp_path])[0]] == [by_time(only_match(*each)) for each in pairs]


def test_another_match_s_timeline_is_not_taken():
    matches, rejects = parse(dumps.riot(1, v5=False)[0], dumps.riot(2, v5=False)[1])
    assert ([match.depth for match in matches], [each.reason for each in rejects]) == (["line_up"], ["missing_match"])


def test_dragons_are_also_counted_by_element():
    dragon = {"type": "ELITE_MONSTER_KILL", "monsterType": "DRAGON", "killerId": 6}
    row = with_events(dragon | {"monsterSubType": "FIRE_DRAGON"}, dragon | {"monsterSubType": "NEW_DRAGON"})[60]
    assert [row[f"red_{name}"] for name in ("objectives", "dragon", "fire_dragon", "water_dragon")] == [2, 2, 1, 0]


def test_wards_count_from_the_next_observation():
    placed = {"type": "WARD_PLACED", "creatorId": 2}
    rows = with_events(
        placed | {"wardType": "CONTROL_WARD"},
        placed | {"wardType": "YELLOW_TRINKET"},
        placed | {"wardType": "CONTROL_WARD", "creatorId": 0},
        {"type": "WARD_KILL", "killerId": 7, "wardType": "CONTROL_WARD"},
    )
    names = ("blue_true_wards", "red_true_wards", "blue_ward_kills", "red_ward_kills")
    assert [[rows[t_s][name] for name in names] for t_s in (30, 60, 600)] == [[0, 0, 0, 0], [1, 0, 0, 1], [1, 0, 0, 1]]
    assert (rows[0]["blue_unspent"], rows[0]["epoch_day"]) == (5 * 100, 19_676)

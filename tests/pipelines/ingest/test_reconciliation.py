"""Documents that contradict themselves, hold more than expected, or come in another tool's shape."""

import json
import re

import pyarrow as pa
import pytest

from kingmaker.pipelines.ingest.reading import read_documents, read_matches
from kingmaker.pipelines.ingest.sources.record import encode
from kingmaker.pipelines.tables.matches import matches_table
from tests import dumps
from tests.reading import by_time, only_match, outcome, parse, reasons


def row_of(*documents):
    return matches_table([only_match(*documents)]).to_pylist()[0]


def last_frame(*documents):
    return list(by_time(only_match(*documents)).values())[-1]


def ended(timeline, **fields):
    last = timeline["info"]["frames"][-1]
    last["events"].append({"type": "GAME_END", "timestamp": last["timestamp"], **fields})
    return timeline


def test_the_log_s_last_building_decides_the_winner(tmp_path):
    match, timeline = dumps.riot(1)
    loser = next(team["teamId"] for team in match["info"]["teams"] if not team["win"])
    camp = dumps.camp(1)
    camp["data"]["winCamp"] = "2"
    rows = [
        row_of(dumps.opendota(2) | {"radiant_win": True}),
        row_of(dumps.opendota(2) | {"radiant_win": None}),
        row_of(camp),
        row_of(match, ended(timeline, winningTeam=loser)),
    ]
    assert [row["winner"] for row in rows] == ["red", "red", "blue", "blue" if loser == 100 else "red"]
    assert all("winner" in row["repairs"] for row in rows)
    header, ticks = dumps.tick_dump(1)
    crystal = ticks.slice(len(ticks) - 10, 1).to_pylist()[0] | {"unit": 99, "kind": "crystal", "hp": 0}
    dumps.save_tick_dump(tmp_path, header, pa.concat_tables([ticks, pa.Table.from_pylist([crystal], ticks.schema)]))
    assert (header["winner"], read_matches([tmp_path])[0][0].winner) == ("blue", 1)


@pytest.mark.parametrize("stated_s", [74, 1000, 7400])
@pytest.mark.parametrize("has_end", [True, False])
def test_a_wrong_length_gives_way_to_the_log_s(stated_s, has_end):
    match, timeline = dumps.riot(1)
    match["info"]["gameDuration"] = stated_s
    row = row_of(match, ended(timeline) if has_end else timeline)
    assert (row["duration_s"], row["repairs"]) == (pytest.approx(740, abs=0 if has_end else 20), ["length"])


def test_a_pause_is_no_play_also_without_the_timeline():
    match, _ = dumps.riot(1)
    del match["info"]["gameEndTimestamp"]
    match["info"]["gameDuration"] = 1_000_000
    match["info"]["participants"][3]["timePlayed"] = 738
    assert (row_of(match)["duration_s"], row_of(match)["repairs"]) == (738, ["length"])


def test_an_ancient_cannot_fall_after_a_length_that_the_rest_of_the_log_bears_out():
    document = dumps.opendota()
    document["objectives"][-1]["time"] = 5000
    assert row_of(document)["duration_s"] == 615


def test_dota_s_score_is_the_official_one_and_a_deny_is_only_a_death():
    document = dumps.opendota() | {"radiant_score": 2, "dire_score": 1}
    document["players"][5]["kills_log"].append({"time": 300, "key": "npc_dota_hero_earthshaker"})
    row, frame = row_of(document), last_frame(document)
    assert (row["blue_kills"], row["red_kills"], row["repairs"]) == (2, 1, ["kills"])
    assert (frame["red_kills"], frame["red_2_deaths"]) == (1, 1)


def test_dota_s_early_logs_name_buildings_in_chat_messages():
    document = dumps.opendota() | {"tower_status_radiant": 2046, "tower_status_dire": 2044}
    document["objectives"] = [
        {"time": 100, "type": "CHAT_MESSAGE_TOWER_KILL", "team": 2, "player_slot": 1},
        {"time": 200, "type": "CHAT_MESSAGE_TOWER_DENY", "team": 3, "player_slot": 128},
        {"time": 300, "type": "CHAT_MESSAGE_TOWER_KILL", "team": 3},
        {"time": 400, "type": "CHAT_MESSAGE_BARRACKS_KILL", "key": "32"},
    ]
    frame = last_frame(document)
    assert [frame[name] for name in ("blue_towers", "red_towers", "blue_barracks", "red_barracks")] == [2, 1, 1, 0]
    assert "towers" not in row_of(document)["repairs"]


def test_a_lead_stands_in_for_missing_totals():
    document = dumps.opendota() | {"radiant_gold_adv": list(range(0, 1100, 100))}
    for player in document["players"]:
        player |= {"times": None, "gold_t": None}
    assert (last_frame(document)["gold_lead"], last_frame(document)["blue_gold"]) == (1000, None)


def test_what_the_summary_counts_and_the_log_lacks_is_null():
    match, timeline = dumps.riot(1, minutes=20)
    for frame in timeline["info"]["frames"]:
        frame["events"] = [event for event in frame["events"] if event["type"] != "BUILDING_KILL"]
    row, frame = row_of(match, timeline), last_frame(match, timeline)
    assert (frame["blue_towers"], frame["blue_true_wards"], row["repairs"]) == (None, None, ["towers_log"])
    assert row["blue_towers"] + row["red_towers"] > 0 < frame["blue_kills"]


def test_a_log_that_stops_early_gives_frames_only_as_far_as_it_goes():
    document = dumps.opendota() | {"duration": 2000, "radiant_score": 30, "dire_score": 20}
    del document["objectives"][-1]
    assert (last_frame(document)["t_s"], row_of(document)["blue_kills"]) == (600, 30)


def test_a_team_s_gold_is_its_players():
    document = dumps.kpl(2)
    expected = document["data"]["camp1"]["gold"]
    document["data"]["camp1"]["gold"] *= 2
    assert (row_of(document)["blue_gold"], row_of(document)["repairs"]) == (expected, ["gold"])


@pytest.mark.parametrize("v5", [True, False])
def test_a_timeline_saved_inside_its_match_is_read(v5):
    match, timeline = dumps.riot(1, v5=v5)
    frames = timeline.get("info", timeline)["frames"]
    shapes = [match | {"timeline": timeline}, match | {"x": {"y": frames}}, timeline | {"match": match}]
    assert {encode(only_match(shape)) for shape in shapes} == {encode(only_match(match, timeline))}


def test_one_game_id_on_two_platforms_is_two_matches_each_with_its_timeline(tmp_path):
    for number, (platform, game_id) in enumerate((("EUW1", 7), ("NA1", 7), ("NA1", 8))):
        match, timeline = dumps.riot(number, minutes=10 + number, v5=False)
        dumps.save(tmp_path / platform / f"{game_id}.json", match | {"gameId": game_id, "platformId": platform})
        dumps.save(tmp_path / platform / "timeline" / f"{game_id}.json", timeline)
    matches, rejects = read_matches([tmp_path])
    assert ({m.match_id: len(m.series[0].t_ms) for m in matches}, rejects) == ({"EUW1_7": 11, "NA1_7": 12, "8": 13}, [])


def test_exports_from_mongodb_and_powershell_are_read():
    text = json.dumps(dumps.opendota(7_000_000_001))
    exported = re.sub(r"\b(\d{10})\b", r'{"$numberLong": "\1"}', text)
    results = [read_documents([each]) for each in (text.encode(), exported.encode(), text.encode("utf-16"))]
    assert len({(encode(match), *rejects) for (match,), rejects in results}) == 1


def test_only_a_broken_download_is_to_be_downloaded_again():
    document = dumps.opendota()
    text = json.dumps(document)
    others = [str(document), json.dumps(text), json.dumps({"body": text}), json.dumps(document | {"duration": "long"})]
    details = [read_documents([each.encode()])[1][0].detail for each in (text[:-50], *others)]
    assert ["download" in detail for detail in details] == [True] + [False] * 4
    assert all("json.dump" in detail for detail in details[1:])


def test_another_service_s_document_is_not_called_faulty():
    scoreboard = {"duration": 12.5, "radiant": {"players": [{"player_slot": 1, "hero_id": 2}]}}
    game = {"match_id": 1, "players": [{"hero_id": 2, "team": 0}], "scoreboard": scoreboard}
    assert reasons({"result": {"games": [game]}}) == {"not_a_match"}


def test_a_tick_dump_s_unknown_keys_are_named_and_a_misspelt_winner_is_refused(tmp_path, capsys):
    header, rows = dumps.tick_dump(1)
    assert outcome(dumps.save_tick_dump(tmp_path, header | {"pacth": "1"}, rows.append_column("glod2", rows["x"])))[0]
    said = capsys.readouterr().err
    assert "pacth (did you mean patch?)" in said and "glod2" in said
    header["winer"] = header.pop("winner")
    assert "winer for winner" in parse(header)[1][0].detail

import itertools

import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from tests import dumps
from tests.reading import by_time, only_match, outcome


def test_the_richer_record_wins_in_any_order(tmp_path):
    full, bare = dumps.opendota(), dumps.opendota() | {"objectives": None}
    no_winner = dumps.opendota() | {"radiant_win": None}
    expected = outcome(dumps.save(tmp_path / "full.json", full))[0]
    for number, order in enumerate(itertools.permutations([full, bare, no_winner])):
        for name, document in zip("abc", order, strict=True):
            dumps.save(tmp_path / str(number) / f"{name}.json", document)
        assert outcome(tmp_path / str(number)) == (expected, ["duplicate"] * 2)


def test_two_sources_make_one_match_that_loses_neither(tmp_path):
    dumps.save(tmp_path / "api.json", dumps.opendota())
    dumps.save_tick_dump(tmp_path, *dumps.tick_dump(1, 615, game="dota2", heroes=[5, 4, 3, 2, 1, 6, 7, 8, 9, 10]))
    (match,), rejects = read_matches([tmp_path])
    assert (rejects, match.source, match.league, match.players[0].assists) == ([], "ticks", "The League", 2)
    assert (by_time(match)[60]["blue_gold"], by_time(match)[60]["blue_alive"]) == (1500, 5)


def test_one_hero_s_ticks_join_the_full_match(tmp_path):
    documents = dumps.riot(1)
    hero = documents[0]["info"]["participants"][7]["championId"]
    header, rows = dumps.tick_dump(game="lol")
    header |= {"match_id": "NA1_1", "winner": None, "events": [], "players": [{"unit": 6, "team": "red", "hero": hero}]}
    dumps.save_tick_dump(tmp_path, header, rows.take(list(range(5, len(rows), 10))))
    dumps.save(tmp_path / "api.jsonl", documents)
    (match,), _ = read_matches([tmp_path])
    row, alone = by_time(match)[300], by_time(only_match(*documents))[300]
    assert (match.source, match.depth, row["red_1_hero"]) == ("riot", "ticks", hero)
    assert [row[name] for name in ("gold_lead", "red_1_gold", "red_1_deaths")] == [
        alone[name] for name in ("gold_lead", "red_3_gold", "red_3_deaths")
    ]


@pytest.mark.parametrize("status", [1, 2])
def test_a_table_of_leads_joins_its_game_s_box_score(status, tmp_path):
    dumps.save(tmp_path / "box.json", dumps.kpl(2, 900_000 if status == 2 else 0, status))
    rows = [f"hok,77_2_1700000000,{t_s},{t_s},{'blue' * (status == 1)}" for t_s in range(0, 601, 60)]
    (tmp_path / "leads.csv").write_text("\n".join(["game,match_id,t_s,gold_lead,winner", *rows]))
    (match,), rejects = read_matches([tmp_path])
    assert (rejects, match.winner, len(match.players), match.finished) == ([], 0, 10, True)
    assert (max(by_time(match)), by_time(match)[600]["gold_lead"]) == (600, 600)


def test_one_id_with_two_line_ups_keeps_each_timeline_with_its_own_match(tmp_path):
    for region, number in (("euw", 1), ("na", 2)):
        match, timeline = dumps.riot(number, minutes=10 + number, v5=False)
        dumps.save(tmp_path / region / "7.json", match | {"gameId": 7})
        dumps.save(tmp_path / region / "timeline" / "7.json", timeline)
    assert outcome(tmp_path) == (outcome(tmp_path / "na")[0], ["conflicting_line_up"] * 2)

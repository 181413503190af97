import csv

import pytest

from tests import dumps
from tests.reading import by_time, only_match, parse


@pytest.fixture(scope="module")
def rows():
    return by_time(only_match(dumps.camp()))


def test_the_match_ends_when_the_crystal_falls(rows):
    assert (list(rows), rows[0]["blue_wins"]) == (list(range(0, 400, 30)), True)


def test_gold_starts_at_a_minute_and_leaves_out_the_final_totals(rows):
    assert [rows[t]["red_gold"] for t in (30, 60, 90, 360, 390)] == [None, 3000, 4000, 13_000, 13_000]
    assert (rows[390]["blue_gold"], rows[390]["gold_age_s"]) == (18_010, 30)


def test_a_building_counts_once_from_its_first_report_and_buffs_not_at_all(rows):
    assert [rows[t]["blue_towers"] for t in (180, 210, 390)] == [0, 1, 1]
    assert (rows[150]["red_tyrant"], rows[150]["blue_objectives"]) == (1, 0)


def test_kills_and_deaths(rows):
    assert [rows[150][name] for name in ("blue_kills", "red_kills", "red_deaths", "blue_deaths")] == [1, 0, 1, 1]
    assert (rows[150]["blue_1_kills"], rows[150]["blue_2_death_age_s"]) == (1, 20)


def test_positions_are_in_engine_units(rows):
    assert (rows[30]["red_1_x"], rows[30]["red_1_y"]) == (-56_500, 28_250)


def test_the_id_comes_from_the_content():
    matches, rejects = parse(dumps.camp(1), dumps.camp(2), dumps.camp(1))
    assert (len(matches), [each.reason for each in rejects]) == (2, ["duplicate"])


def test_the_real_gold_series_fits_its_693_seconds(shared_file):
    points = list(csv.DictReader(shared_file("camp-gold.csv").read_text().splitlines()))
    document = dumps.camp()
    document["data"] |= {"camp1GoldArr": [p["blue"] for p in points], "camp2GoldArr": [p["red"] for p in points]}
    document["data"]["keyEventArr"][-1]["dtData"]["killTime"] = "693000"
    last = by_time(only_match(document))[690]
    assert (last["blue_gold"], last["gold_age_s"]) == (int(points[-2]["blue"]), 0)

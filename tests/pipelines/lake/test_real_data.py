from collections import Counter

import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.jobs.etl import etl
from tests.reading import plain
from tests.runners import InProcess


@pytest.mark.parametrize(
    ("name", "matches", "rejects"),
    [
        ("kpl", 4880, {"remake": 1, "not_a_match": 12}),
        ("opendota", 1349, {"unsupported_mode": 4, "error_body": 2}),
        ("riot-v5", 307, {"remake": 9, "unsupported_mode": 136}),
        ("ticks-lol", 101, {}),
        ("ticks-dota", 9, {}),
    ],
)
def test_every_file_of_a_packed_set_is_accounted_for(real_archive, tmp_path, name, matches, rejects):
    etl([real_archive(name)], tmp_path, runner=InProcess())
    assert len(plain(tmp_path, "matches")) == matches
    assert Counter(plain(tmp_path, "rejects")["reason"].to_pylist()) == rejects


@pytest.mark.parametrize(("name", "timelines"), [("riot-2017", 6595), ("riot-v5", 217)])
def test_tower_events_add_up_to_the_match_document_s_totals(real_archive, name, timelines):
    matches = [match for match in read_matches([real_archive(name)])[0] if match.depth == "timeline"]
    assert len(matches) == timelines
    for match in matches:
        taken = Counter(event.team for event in match.events if event.kind == "tower")
        assert (taken[0], taken[1]) == match.totals["towers"], match.match_id
    assert {name for match in matches for name in match.repairs} <= {"dragon", "baron"}

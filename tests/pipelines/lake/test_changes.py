"""Corrections, moved files, removals, changed readers, and readers that outlive a commit."""

import gc
import json
import os
import pickle
import random
import shutil

import pytest
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.sources import kpl
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.pipelines.jobs import read, stages, stamps
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake import catalog, shards, snapshots
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.task import make_plan, task_of
from tests import dumps, kaiwu_logs
from tests.joint_lakes import request_for, riot_lake
from tests.reading import committed, contents, plain
from tests.runners import InProcess

MATCH_TABLES = ("matches", "players", "events", "frames")


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def run(lake, *raw, tasks=2, **options):
    return etl(raw, lake, runner=InProcess(tasks), **options)


def save_kpl(folder, numbers, **changes):
    for number in numbers:
        document = dumps.kpl(number)
        document["data"] |= changes
        dumps.save(folder / f"{number}.json", document)
    return folder


def column(lake, name, table="matches"):
    return sorted(plain(lake, table)[name].to_pylist())


def stored_bytes(lake):
    return sum(path.stat().st_size for path in (lake / "_records").iterdir())


@pytest.mark.parametrize("folder", ["raw", "corrected"])
def test_a_correction_holds_and_a_poorer_record_does_not(folder, lake, tmp_path):
    run(lake, save_kpl(tmp_path / "raw", range(8), game_duration=9_000_000))
    run(lake, tmp_path / "raw", save_kpl(tmp_path / folder, range(8)))
    assert column(lake, "duration_s") == [900] * 8
    run(lake, save_kpl(tmp_path / "later", range(8), game_duration=800_000, bp_list=None))
    (tmp_path / folder).rename(tmp_path / "moved")
    run(lake, tmp_path / "moved", rebuild=True)
    assert column(lake, "duration_s") == [900] * 8


def test_a_moved_file_is_the_same_file(lake, tmp_path):
    raw = dumps.save_tick_dump(dumps.save_riot(tmp_path / "raw", range(6), v5=False), *dumps.tick_dump(100))
    dumps.save(raw / "timeline" / "99.json", dumps.riot(99, v5=False)[1])
    (save_kpl(raw, range(10, 14)) / "notes.txt").write_text("hello")
    first, before, size = run(lake, raw), contents(lake, MATCH_TABLES), stored_bytes(lake)
    for name in ("raw2", "raw"):
        raw = raw.rename(tmp_path / name)
        assert run(lake, raw).fingerprint == first.fingerprint
        assert column(lake, "path", "rejects") == [f"{raw}/notes.txt", f"{raw}/timeline/99.json"]
        assert (contents(lake, MATCH_TABLES), stored_bytes(lake)) == (before, size)
    run(lake, shutil.copytree(raw, tmp_path / "copy"))
    assert ("duplicate" in column(lake, "reason", "rejects"), stored_bytes(lake)) == (True, size)


def test_a_removed_match_stays_away(lake, tmp_path):
    raw = dumps.save_riot(tmp_path / "raw", range(12), v5=False)
    run(lake, raw)
    size = stored_bytes(lake)
    assert "Removed 2" in run(lake, remove=["3", "lol/4"]).headline
    os.utime(raw / "3.json", (1, 1))
    run(lake, raw, shutil.copytree(raw, tmp_path / "copy"), rebuild=True)
    for table in MATCH_TABLES:
        assert {*column(lake, "match_id", table)} == {str(number) for number in range(12)} - {"3", "4"}
    assert column(lake, "reason", "rejects").count("removed") == 8 and stored_bytes(lake) < 0.9 * size
    with pytest.raises(KingmakerError, match="no match 77"):
        run(lake, remove=["77"])


def test_a_file_that_grows_adds_only_its_new_matches(lake, tmp_path):
    for count in (30, 31, 32):
        summary = run(lake, dumps.save(tmp_path / "all.jsonl", [dumps.kpl(number) for number in range(count)]))
    run(tmp_path / "at_once", tmp_path / "all.jsonl")
    assert summary.headline.endswith("built 1 matches.") and stored_bytes(lake) == stored_bytes(tmp_path / "at_once")


def test_changed_readers_read_the_given_files_again_and_count_the_rest(lake, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(stamps, "readers_digest", lambda: "earlier")
        earlier.setattr(kpl, "_ROLES", {4: "wrong"})
        run(lake, save_kpl(tmp_path / "kept", range(3)), save_kpl(tmp_path / "deleted", range(3, 5)))
    summary = run(lake, tmp_path / "kept")
    assert "2 matches could not be refreshed" in str(summary)
    assert (column(lake, "role", "players"), summary.rows["rejects"]) == (["roam"] * 30 + ["wrong"] * 20, 0)
    summary = run(lake, (tmp_path / "deleted").rename(tmp_path / "found"))
    assert ("refreshed" in str(summary), summary.rows["rejects"]) == (False, 0)
    assert column(lake, "role", "players") == ["roam"] * 50


def test_a_table_is_read_again_under_other_settings(lake, tmp_path):
    table = tmp_path / "leads.csv"
    table.write_text("match_id,t_s,gold_lead\na,0,0\na,60,500")
    with pytest.raises(KingmakerError, match="--game"):
        run(lake, table)
    for given, expected in (("lol", "lol"), ("hok", "hok"), (None, "hok")):
        assert run(lake, table, tables=TableConfig(game=given)).rows["rejects"] == 0
        assert column(lake, "game") == [expected]


def test_tables_are_the_same_however_small_the_shards_and_in_whatever_order_files_come(lake, tmp_path, monkeypatch):
    raw = dumps.save_riot(tmp_path / "raw" / "a", range(8), v5=False).parent
    halves = [dumps.riot(number, v5=number < 25) for number in range(20, 30)]
    dumps.save(raw / "matches.jsonl", [match for match, _ in halves])
    dumps.save(raw / "z" / "timelines.jsonl", [timeline for _, timeline in halves[::-1]])
    for platform in ("EUW1", "NA1"):
        dumps.save(
            raw / platform / "x.json", dumps.riot(len(platform), v5=False)[0] | {"gameId": 77, "platformId": platform}
        )
    for number, poll in enumerate(dumps.kpl_polls()[::9]):
        dumps.save(raw / f"{number}" / "poll.json", poll)
    log = [line | {"frame_ms": 1000} for line in kaiwu_logs.log()]
    for start in (0, 15, 30):
        dumps.save(raw / f"log{start}.jsonl", log[start : start + 15])
    expected = run(tmp_path / "at_once", raw, tasks=1)
    assert (expected.rows["matches"], expected.rows["rejects"]) == (22, 0)
    monkeypatch.setattr(catalog, "MATCHES_PER_SHARD", 3)
    for name, value in {"_LINKS_PER_TASK": 40, "_FAMILIES_PER_TASK": 2, "_HERE_S": 0}.items():
        monkeypatch.setattr(stages, name, value)
    files = sorted(path for path in raw.rglob("*.*") if path != raw / "a" / "0.json")
    random.Random(0).shuffle(files)
    for night in range(3):
        summary = run(lake, raw / "a" / "0.json", *files[night::3], tasks=3)
    assert contents(lake, (*MATCH_TABLES, "rejects")) == contents(tmp_path / "at_once", (*MATCH_TABLES, "rejects"))
    assert run(lake, rebuild=True).fingerprint == expected.fingerprint and summary.rows["matches"] == 22


def test_a_large_file_of_lines_is_shared_among_tasks(lake, tmp_path, monkeypatch):
    documents = [*map(dumps.kpl, range(20)), *dumps.riot(1), *dumps.riot(2, v5=False), *kaiwu_logs.log()]
    path = tmp_path / "all.txt"
    path.write_text("\r\n".join(map(json.dumps, documents)))
    run(tmp_path / "whole", path)
    monkeypatch.setattr(read, "RANGE_BYTES", 9000)
    runner, counts = InProcess(4), []
    runner.run = lambda label, tasks: counts.append(len(tasks)) or [task() for task in tasks]
    etl([path], lake, runner=runner)
    assert counts[0] >= 4 and contents(lake) == contents(tmp_path / "whole")


def test_no_table_file_grows_past_its_limit(lake, tmp_path, monkeypatch):
    raw = dumps.save_tick_dump(tmp_path / "raw", *dumps.tick_dump())
    run(tmp_path / "whole", raw)
    monkeypatch.setattr(shards, "FILE_BYTES", 50_000)
    run(lake, raw)
    assert len(Lake(lake).files("samples")) > 2 and contents(lake) == contents(tmp_path / "whole")


def test_no_pack_grows_past_its_limit(lake, tmp_path, monkeypatch):
    raw = save_kpl(tmp_path / "raw", range(4))
    run(tmp_path / "whole", raw)
    monkeypatch.setattr("kingmaker.pipelines.lake.packs.FILE_BYTES", 1)
    run(lake, raw)
    run(lake, rebuild=True)
    assert len(list(lake.glob("_records/*"))) == 4 and contents(lake) == contents(tmp_path / "whole")


def test_a_reader_keeps_its_snapshot_and_replaced_files_go_when_it_does(lake, tmp_path):
    run(lake, save_kpl(tmp_path / "raw", range(4)))
    before, opened = committed(lake), Lake(lake)
    elsewhere = pickle.loads(pickle.dumps(opened.dataset("players")))
    run(lake, save_kpl(tmp_path / "raw", range(4), game_duration=800_000))
    run(lake, remove=["77_1_1700000000"], rebuild=True)
    assert column(lake, "duration_s") == [800] * 3
    assert opened.dataset("matches").to_table()["duration_s"].to_pylist() == [900] * 4
    assert elsewhere.count_rows() == len(before["players"])
    assert next(opened.matches("hok", ["77_1_1700000000"])).duration_ms == 900_000
    del opened
    gc.collect()
    run(lake, tmp_path / "raw")
    assert not list((lake / snapshots.RETIRED).iterdir())


def test_a_training_finishes_while_runs_commit_beneath_it(tmp_path):
    lake, commits = riot_lake(tmp_path, range(12)), []
    plan = make_plan(request := request_for(lake, steps=30))

    def commit(progress):
        if len(commits) < 2:
            commits.append(run(lake, dumps.save_riot(tmp_path / "raw", [0], minutes=20), rebuild=bool(commits)))

    fit(plan, on_progress=commit)
    task_of("joint").calibrate(plan, request)
    assert len(commits) == 2 and request.lake.dataset("frames").count_rows() < commits[1].rows["frames"]


def test_on_an_object_store_replaced_files_stay_a_week(lake, tmp_path, monkeypatch):
    store = fs.SubTreeFileSystem("/", fs.LocalFileSystem())
    monkeypatch.setattr("kingmaker.pipelines.base.paths.resolve", lambda location: (store, str(location)[1:]))
    run(lake, save_kpl(tmp_path / "raw", range(4)))
    matches = Lake(lake).dataset("matches")
    run(lake, save_kpl(tmp_path / "raw", range(4), game_duration=800_000))
    assert matches.to_table()["duration_s"].to_pylist() == [900] * 4
    monkeypatch.setattr(snapshots, "KEPT_S", -1)
    run(lake, tmp_path / "raw")
    assert not list((lake / snapshots.RETIRED).iterdir())

"""A lake across runs: what is added, replaced, kept and refused."""

import os
import shutil
from datetime import date

import duckdb
import pytest

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.reading import read_matches
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.jobs.sample import sample
from kingmaker.pipelines.lake.config import LakeConfig
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.tables.frames import frames
from kingmaker.pipelines.tables.samples.config import SamplingConfig
from tests import dumps, kaiwu_logs
from tests.reading import contents, ordered, plain
from tests.runners import InProcess

MATCH_TABLES = ("matches", "players", "events", "frames")


class Idle(InProcess):
    def run(self, label, tasks):
        assert not tasks
        return []


@pytest.fixture
def raw(tmp_path):
    folder = dumps.save_riot(tmp_path / "raw", range(30), v5=False)
    for number in range(4):
        dumps.save_tick_dump(folder / "ticks", *dumps.tick_dump(number))
    (folder / "notes.txt").write_text("hello")
    return folder


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def run(lake, *raw, **options):
    return etl(raw, lake, **{"runner": InProcess(2)} | options)


def test_plain_readers_see_what_kingmaker_and_predict_see(raw, lake):
    run(lake, raw)
    for table in PUBLIC:
        own = Lake(lake).dataset(table).to_table()
        assert ordered(own) == ordered(plain(lake, table))
        assert duckdb.sql(f"select count(*) from read_parquet('{lake}/{table}/**/*.parquet')").fetchall() == [
            (len(own),)
        ]
    direct = frames(read_matches([raw])[0])
    assert ordered(direct.drop_columns("split")) == ordered(plain(lake, "frames").drop_columns("split"))


def test_an_empty_table_still_has_its_columns(lake, tmp_path):
    run(lake, dumps.save(tmp_path / "a.json", dumps.kpl()))
    assert {"set", "game", "weight"} <= set(plain(lake, "samples").column_names)
    run(lake, dumps.save_tick_dump(tmp_path / "ticks", *dumps.tick_dump()))
    assert plain(lake, "samples")["set"].unique().to_pylist() == ["default"]


def test_another_partitioning_gives_the_same_rows(raw, tmp_path):
    summaries = [run(tmp_path / f"lake{tasks}", raw, runner=InProcess(tasks)) for tasks in (1, 7)]
    assert contents(tmp_path / "lake1") == contents(tmp_path / "lake7")
    assert summaries[0].fingerprint == summaries[1].fingerprint
    assert summaries[0].rows["samples"] > 1000


def test_no_match_is_in_two_splits_and_few_matches_fill_all_three(raw, lake):
    summary = run(lake, raw)
    pairs = {
        (row["game"], row["match_id"], row["split"])
        for table in (*MATCH_TABLES, "samples")
        for row in plain(lake, table).select(["game", "match_id", "split"]).to_pylist()
    }
    assert len(pairs) == 34
    assert set(plain(lake, "samples")["split"].to_pylist()) == {"train", "validation", "test"}
    assert "changed split" in str(summary)


def test_splits_by_date(raw, lake):
    etl([raw], lake, LakeConfig(validation_from=date(2023, 12, 4), test_from=date(2023, 12, 11)), runner=InProcess())
    splits = {int(row["match_id"]): row["split"] for row in Lake(lake).select(Selection("lol")).to_pylist()}
    assert [splits[number] for number in range(30)] == ["train"] * 20 + ["validation"] * 7 + ["test"] * 3


def test_a_second_run_reads_nothing_and_a_touched_file_changes_nothing(raw, lake):
    first = run(lake, raw)
    before = contents(lake)
    assert run(lake, raw, runner=Idle()).headline.startswith("Read 0 new")
    os.utime(raw / "3.json", (1, 1))
    again = run(lake, raw)
    assert (again.headline, again.fingerprint) == (
        "Read 1 new or changed files of 69, and built 0 matches.",
        first.fingerprint,
    )
    assert contents(lake) == before


def test_files_arriving_over_many_runs_end_as_one_run_would(raw, lake, tmp_path):
    """Each night's files are deleted afterwards, and halves arrive on different nights."""
    run(tmp_path / "at_once", raw)
    files = sorted(path for path in raw.rglob("*") if path.is_file())
    for night in range(3):
        run(lake, *files[night::3])
        for path in files[night::3]:
            path.unlink()
    tables = (*MATCH_TABLES, "rejects")
    assert contents(lake, tables) == contents(tmp_path / "at_once", tables)
    run(lake, rebuild=True)
    assert contents(lake) == contents(tmp_path / "at_once")


def test_a_timeline_alone_fails_the_run_but_waits_for_its_match(lake, tmp_path):
    match, timeline = dumps.riot(1, v5=False)
    with pytest.raises(KingmakerError, match=r"no usable match.*\n  1 missing_match, such as .*1\.json"):
        run(lake, dumps.save(tmp_path / "t" / "1.json", timeline))
    shutil.rmtree(tmp_path / "t")
    rows = run(lake, dumps.save(tmp_path / "1.json", match)).rows
    assert [rows[table] for table in ("matches", "players", "frames", "rejects")] == [1, 10, 25, 0]


def test_polls_that_overwrite_one_file_add_up_and_the_final_one_replaces_the_live_match(lake, tmp_path):
    polls = dumps.kpl_polls()[::9]
    for number, poll in enumerate(polls):
        os.utime(path := dumps.save(tmp_path / "live.json", poll), (number, number))
        run(lake, path)
        assert plain(lake, "matches")["finished"].to_pylist() == [poll is polls[-1]]
    run(tmp_path / "at_once", dumps.save(tmp_path / "all.jsonl", polls))
    assert contents(lake) == contents(tmp_path / "at_once")


def test_a_growing_log_stays_one_match(lake, tmp_path):
    for steps in (10, 20, 40):
        run(lake, dumps.save(tmp_path / "log.jsonl", kaiwu_logs.log()[:steps]))
        assert plain(lake, "matches")["duration_s"].to_pylist() == [(steps - 1) * 198 / 1000]


def test_frames_that_arrive_as_files_stay_one_match(lake, tmp_path):
    for steps in (10, 40):
        for number, line in list(enumerate(kaiwu_logs.log()))[:steps]:
            dumps.save(tmp_path / "frames" / f"{number}.json", line)
        run(lake, tmp_path / "frames")
        assert plain(lake, "matches")["duration_s"].to_pylist() == [(steps - 1) * 198 / 1000]


def test_a_corrected_file_wins_and_a_ruined_one_loses_nothing(lake, tmp_path):
    for moment, winner in enumerate((1, 2, 1)):
        document = dumps.kpl()
        document["data"]["win_camp"] = winner
        os.utime(path := dumps.save(tmp_path / "a.json", document), (moment, moment))
        run(lake, path)
        assert plain(lake, "matches")["winner"].to_pylist() == [("blue", "red")[winner - 1]]
    path.write_text("")
    assert (run(lake, path).rows["matches"], plain(lake, "rejects")["reason"].to_pylist()) == (1, ["empty_file"])
    assert run(lake, dumps.save(path, document)).rows["rejects"] == 0


def test_new_matches_are_sampled_at_rates_from_all_the_counts(raw, lake, tmp_path):
    run(lake, raw)
    run(lake, dumps.save_tick_dump(raw / "ticks", *dumps.tick_dump(9)))
    run(tmp_path / "at_once", raw)
    late, at_once = (
        plain(each, "samples").to_pandas().query("match_id == '9'") for each in (lake, tmp_path / "at_once")
    )
    assert len(late) and late["weight"].tolist() == at_once["weight"].tolist()


def test_other_settings_are_refused_by_name_unless_rebuilding(raw, lake):
    before = run(lake, raw)
    thinner = SamplingConfig(per_second=0.1)
    with pytest.raises(KingmakerError, match=r"sampling\.per_second is 0\.75 there and 0\.1 here"):
        run(lake, raw, sampling=thinner)
    shutil.rmtree(raw)
    after = run(lake, sampling=thinner, rebuild=True)
    assert after.rows["samples"] < before.rows["samples"] / 4
    assert (after.rows["frames"], after.rows["rejects"]) == (before.rows["frames"], 1)


def test_a_named_set_lies_beside_the_default_and_is_kept_up(raw, lake):
    run(lake, raw)
    default = Lake(lake).dataset("samples", set="default").to_table()
    shutil.rmtree(raw)
    for per_second in (0.5, 0.1):
        sample(lake, "thin", SamplingConfig(per_second=per_second), InProcess())
    assert Lake(lake).dataset("samples", set="default").to_table() == default
    assert 0 < Lake(lake).dataset("samples", set="thin").count_rows() < len(default) / 4
    run(lake, dumps.save_tick_dump(raw, *dumps.tick_dump(9)))
    assert "9" in Lake(lake).dataset("samples", set="thin").to_table()["match_id"].to_pylist()
    for name in ("default", "../up", "2024"):
        with pytest.raises(KingmakerError, match="name"):
            sample(lake, name, SamplingConfig(), InProcess())


def test_a_folder_that_is_not_a_lake_is_left_alone(raw, tmp_path):
    for name in ("frames/mine.parquet", "manifest.json"):
        own = dumps.save(tmp_path / name[:3] / name, {"mine": True})
        with pytest.raises(KingmakerError, match="not a"):
            run(tmp_path / name[:3], raw, rebuild=True)
        assert [path for path in (tmp_path / name[:3]).rglob("*") if path.is_file()] == [own]


def test_a_lake_among_its_input_is_not_read(raw):
    run(raw / "lake", raw)
    assert run(raw / "lake", raw, runner=Idle()).rows["rejects"] == 1


def test_no_player_s_name_or_account_is_stored(lake, tmp_path):
    run(lake, dumps.save(tmp_path / "a.jsonl", [dumps.kpl(), dumps.opendota()]))
    stored = [*Lake(lake).matches("hok", ["77_1_1700000000"]), *Lake(lake).matches("dota2", ["1"])]
    assert len(stored) == 2 and "Somebody" not in repr(stored)


def test_selection(raw, lake):
    run(lake, raw)
    assert (
        len(Lake(lake).select(Selection("lol", patch="13.20", since=date(2023, 11, 20), until=date(2023, 11, 21)))) == 2
    )
    for selection, message in ((Selection(), "--game: hok, lol"), (Selection("lol", patch="1.1"), "patches are 13.20")):
        with pytest.raises(KingmakerError, match=message):
            Lake(lake).select(selection)

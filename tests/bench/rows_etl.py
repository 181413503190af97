"""Raw dumps to tables."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from kingmaker.pipelines.jobs.config import SparkConfig
from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.jobs.spark import spark_runner
from kingmaker.pipelines.lake.lake import Lake
from tests.bench import frames_in_sql
from tests.bench.harness import ARCHIVES, WORK, Row, Skip, made, real
from tests.runners import InProcess

REPEATS = 2


def linked(name, share):
    """One in `share` of a real set's matches."""
    source, folder = real(name), WORK / f"{name}-one-in-{share}"
    if share > 1 and not folder.exists():
        kept = set(sorted({path.stem for path in source.rglob("*.json")})[::share])
        with made(folder) as partial:
            for path in (path for path in source.rglob("*.*") if path.stem in kept):
                (partial / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                os.link(path, partial / path.relative_to(source))
    return folder if share > 1 else source


def simulated(form, matches):
    folder = WORK / f"arena-{form}-{matches}"
    if not folder.exists():
        with made(folder) as partial:
            command = ["simulate", "--matches", str(matches), "--format", form, "--out", partial]
            subprocess.run([sys.executable, "-m", "kingmaker", *command], check=True, capture_output=True)
    return folder


def timelines(size):
    return [linked(name, 10 if size == "small" else 1) for name in ("riot-2017", "opendota")]


def _frames(path):
    table = ds.dataset(path, partitioning="hive").to_table(["match_id", "t_s", *frames_in_sql.COLUMNS])
    return table.to_pandas().set_index(["match_id", "t_s"]).astype(float)


def same_frames(ours, theirs):
    """On every match that has a timeline. The queries count Dota's denied allies as kills, so 2% may differ."""
    ours = ours[ours["gold_lead"].notna()]
    return np.isclose(ours, theirs.reindex(ours.index), rtol=1e-5, atol=1e-3).all(axis=1).mean() > 0.98


def our_tables(folders, clock):
    with spark_runner(SparkConfig()) as runner, tempfile.TemporaryDirectory() as out:
        etl(timelines("small"), f"{out}/warm", runner=runner)
        for repeat in range(REPEATS):
            with clock:
                etl(folders, f"{out}/{repeat}", runner=runner)
        return _frames(f"{out}/0/frames")


def spark_sql(folders, clock):
    from pyspark.sql import SparkSession

    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    settings |= {
        "spark.driver.memory": "6g",
        "spark.sql.shuffle.partitions": os.cpu_count(),
        "spark.log.level": "ERROR",
    }
    # Else each small file counts as 4 MB, and makes far too many tasks.
    settings |= {"spark.sql.files.openCostInBytes": 1 << 16, "spark.ui.showConsoleProgress": "false"}
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as out:
        frames_in_sql.spark_frames(session, *timelines("small"), out)
        for _ in range(REPEATS):
            with clock:
                frames_in_sql.spark_frames(session, *folders, out)
        return _frames(out)


def duckdb_sql(folders, clock):
    with tempfile.TemporaryDirectory() as out:
        for _ in range(REPEATS):
            with clock:
                frames_in_sql.duckdb_frames(*folders, f"{out}/frames.parquet")
        return _frames(out)


@functools.cache
def with_lake(folder):
    """The raw folder and a lake of it, whose samples the floor has to write."""
    lake = WORK / "lakes" / folder.name
    shutil.rmtree(lake, ignore_errors=True)
    etl([folder], lake, runner=InProcess())
    return folder, lake


def one_core_etl(given, clock):
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as out:
        for repeat in range(REPEATS + 1):
            with clock:
                summary = etl([given[0]], f"{out}/{repeat}", runner=InProcess())
        stored = sum(map(os.path.getsize, Lake(f"{out}/0").files("samples")))
        clock.notes["bytes a sample"] = round(stored / summary.rows["samples"])
        return summary.rows["samples"]


def pyarrow_floor(given, clock):
    pa.set_cpu_count(1)
    folder, lake = given
    samples = Lake(lake).dataset("samples").to_table()
    with tempfile.TemporaryDirectory() as out:
        for _ in range(REPEATS + 1):
            with clock:
                for path in Path(folder).glob("*.parquet"):
                    pq.read_table(path)
                pq.write_table(samples, f"{out}/samples.parquet", compression="zstd")
    return len(samples)


def json_loads(given, clock):
    folder, lake = given
    for _ in range(REPEATS):
        with clock:
            for path in Path(folder).iterdir():
                with path.open("rb") as lines:
                    for line in lines:
                        json.loads(line)
    return Lake(lake).dataset("samples").count_rows()


def _engine_complete(folder):
    """The arena logs only what the reader uses. This adds the other fields that the real frame has for each unit."""
    padded = folder.with_name(f"{folder.name}-complete")
    if not padded.exists():
        if not (frame := ARCHIVES / "small" / "kaiwu-frame.json").exists():
            raise Skip(f"{frame} is absent")
        example = json.loads(frame.read_bytes())
        with made(padded) as partial:
            for path in folder.iterdir():
                with (partial / path.name).open("w") as out:
                    for line in map(json.loads, path.read_bytes().splitlines()):
                        for view in (line["0"], line["1"]):
                            view["frame_state"] = _padded(view["frame_state"], example)
                        print(json.dumps(line, separators=(",", ":")), file=out)
    return padded


def _padded(own, example):
    if isinstance(own, dict) and isinstance(example, dict):
        return example | {key: _padded(value, example.get(key)) for key, value in own.items()}
    return [_padded(each, example[0]) for each in own] if isinstance(own, list) and example else own


ROWS = [
    Row(
        "riot-2017 and opendota to tables",
        "4 or more",
        timelines,
        {"Kingmaker": our_tables, "Spark SQL": spark_sql, "DuckDB": duckdb_sql},
        same_frames,
    ),
    Row(
        "ticks-lol to samples, one core",
        "0.2 or more",
        lambda size: with_lake(linked("ticks-lol", 10 if size == "small" else 1)),
        {"Kingmaker": one_core_etl, "pyarrow read and write": pyarrow_floor},
    ),
    Row(
        "Arena ticks to samples, one core",
        "0.2 or more; 2,048 bytes a sample or fewer",
        lambda size: with_lake(simulated("ticks", 6 if size == "small" else 60)),
        {"Kingmaker": one_core_etl, "pyarrow read and write": pyarrow_floor},
    ),
    Row(
        "Kaiwu logs with the engine's fields to samples, one core",
        "2 or more",
        lambda size: with_lake(_engine_complete(simulated("kaiwu", 1 if size == "small" else 4))),
        {"Kingmaker": one_core_etl, "json.loads": json_loads},
    ),
    Row(
        "Kaiwu logs with only the fields read to samples, one core",
        "2 or more",
        lambda size: with_lake(simulated("kaiwu", 1 if size == "small" else 4)),
        {"Kingmaker": one_core_etl, "json.loads": json_loads},
    ),
]

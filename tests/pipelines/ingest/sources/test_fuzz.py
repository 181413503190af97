"""No input may crash a reader or put NaN or infinity in a table."""

import copy
import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from kingmaker.pipelines.jobs.etl import etl
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.layout import PUBLIC
from tests import dumps, kaiwu_logs
from tests.reading import plain
from tests.runners import InProcess

ODD = [
    None,
    True,
    0,
    -1,
    1,
    2,
    3,
    0.5,
    10**9,
    -(10**9),
    2**63,
    10**30,
    1e308,
    1e-320,
    "",
    "x",
    "nan",
    "inf",
    "7",
    [],
    {},
    [None],
    [[]],
]
SOURCES = {
    "riot": lambda number: list(dumps.riot(number, minutes=5)),
    "riot_older": lambda number: list(dumps.riot(number, minutes=5, v5=False)),
    "opendota": lambda number: [dumps.opendota(number, minutes=5)],
    "kpl": lambda number: dumps.kpl_polls(number, 320_000)[-3:],
    "camp": lambda number: [dumps.camp(number)],
    "kaiwu": lambda number: kaiwu_logs.log(seed=number)[4:13],
    "kaiwu_nested": lambda number: kaiwu_logs.log(kaiwu_logs.nested, seed=number)[4:13],
}


def mutate(value, rng):
    """Walk down at random, then replace, drop or repeat what is there."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.93:
        mutate(value[key], rng)
    elif (chance := rng.random()) < 0.15:
        del value[key]
    elif chance < 0.2 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = copy.deepcopy(rng.choice(ODD))


def check(raw, lake):
    etl([raw], lake, runner=InProcess())
    for table in PUBLIC:
        for column in plain(lake, table).columns:
            assert not pa.types.is_floating(column.type) or pc.all(pc.is_finite(column), min_count=0).as_py()
    catalog = Lake(lake).dataset("_catalog").to_table().to_pylist()
    assert {row["file"] for row in catalog if row["checksum"] or row["reason"]} == {str(path) for path in raw.iterdir()}
    assert len(plain(lake, "matches")) > 10


@pytest.mark.parametrize("source", SOURCES)
def test_mutated_documents(tmp_path, source):
    rng = random.Random(source)
    for number in range(1, 151):
        documents = SOURCES[source](number)
        for _ in range(rng.randint(1, 3)):
            mutate(rng.choice(documents), rng)
        data = bytearray("\n".join(map(json.dumps, documents)).encode())
        if number % 10 == 0:
            data[rng.randrange(len(data))] = rng.randrange(256)
            data = data[: rng.randrange(len(data) // 2, 2 * len(data))]
        dumps.save(tmp_path / "raw" / f"{number}.jsonl", []).write_bytes(data)
    check(tmp_path / "raw", tmp_path / "lake")


def test_mutated_tick_dumps(tmp_path):
    rng = random.Random(0)
    for number in range(1, 201):
        header, rows = dumps.tick_dump(number, seconds=20)
        header["winner"] = None
        columns = rows.to_pydict()
        name = rng.choice(list(columns))
        if number % 2:
            mutate(header, rng)
        elif isinstance(columns[name][0], int | float):
            for row in rng.sample(range(len(rows)), rng.choice([1, len(rows)])):
                columns[name][row] = rng.choice(
                    [None, 0, -1, 10**9, -(10**9), 1e-40, 1e30, float("nan")][: number % 8 + 2]
                )
        else:
            columns[name] = [rng.choice([None, *columns[name][:20]]) for _ in columns[name]]
        path = dumps.save_tick_dump(tmp_path / "raw", header, pa.table(columns), f"{number}") / f"{number}.parquet"
        if number % 7 == 0:
            data = bytearray(path.read_bytes())
            data[rng.randrange(len(data))] ^= 0xFF
            path.write_bytes(data)
    check(tmp_path / "raw", tmp_path / "lake")

import numpy as np
import pyarrow as pa
import pytest

from kingmaker.pipelines.ingest.reading import read_matches
from tests import dumps
from tests.reading import by_time, outcome


def changed(rows, name, values):
    return rows.set_column(
        rows.column_names.index(name), name, values if isinstance(values, pa.ChunkedArray) else pa.array(values)
    )


def test_frames(tmp_path):
    (match,), _ = read_matches([dumps.save_tick_dump(tmp_path, *dumps.tick_dump())])
    rows = by_time(match)
    assert [rows[120][name] for name in ("blue_gold", "gold_lead", "blue_kills", "red_towers")] == [6015, -25, 1, 0]
    assert (rows[90]["red_alive"], rows[210]["red_towers"], rows[120]["blue_tyrant"]) == (5, 1, None)


def test_any_width_encoding_and_row_order(tmp_path):
    header, rows = dumps.tick_dump()
    odd = rows.take(np.random.default_rng(0).permutation(len(rows)))
    odd = changed(changed(odd, "t_ms", odd["t_ms"].cast(pa.float64())), "unit", odd["unit"].cast(pa.uint8()))
    odd = changed(changed(odd, "kind", odd["kind"].dictionary_encode()), "team", odd["team"].cast(pa.large_string()))
    odd = pa.concat_tables([odd, odd[:5]]).append_column("note", pa.nulls(len(odd) + 5))
    assert outcome(dumps.save_tick_dump(tmp_path / "b", header, odd)) == outcome(
        dumps.save_tick_dump(tmp_path / "a", header, rows)
    )


def test_one_recorded_hero_is_no_team(tmp_path):
    header, rows = dumps.tick_dump(seconds=100)
    header |= {"players": header["players"][:1], "events": [], "winner": None}
    (match,), _ = read_matches([dumps.save_tick_dump(tmp_path, header, rows.take(np.arange(0, len(rows), 10)))])
    row = by_time(match)[60]
    assert (match.mode, row["blue_1_gold"], row["blue_gold"], row["blue_kills"]) == ("5v5", 601, None, None)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rows: rows.drop_columns("hp"), "bad_ticks"),
        (lambda rows: rows[:0], "bad_ticks"),
        (lambda rows: changed(rows, "x", np.full(len(rows), np.inf)), "bad_ticks"),
        (lambda rows: changed(rows, "y", np.full(len(rows), np.nan)), "bad_ticks"),
        (lambda rows: changed(rows, "hp", ["full"] * len(rows)), "bad_ticks"),
        (lambda rows: changed(rows, "action", ["dance"] * len(rows)), "bad_ticks"),
        (lambda rows: changed(rows, "t_ms", np.zeros(len(rows))), "bad_ticks"),
        (lambda rows: changed(rows, "t_ms", rows["t_ms"].to_numpy() * 1000), "over_limit"),
        (lambda rows: changed(changed(rows, "t_ms", np.zeros(len(rows))), "unit", np.arange(len(rows))), "over_limit"),
    ],
)
def test_bad_ticks(tmp_path, spoil, reason):
    header, rows = dumps.tick_dump()
    assert outcome(dumps.save_tick_dump(tmp_path, header, spoil(rows))) == ([], sorted([reason, "missing_ticks"]))


def test_a_hero_that_the_header_does_not_list(tmp_path):
    header, rows = dumps.tick_dump()
    header["players"].pop()
    assert outcome(dumps.save_tick_dump(tmp_path, header, rows)) == ([], ["bad_line_up"] * 2)


@pytest.mark.parametrize("field", [{"hero": 2**31}, {"gold": -1e300}, {"rating": "nan"}, {"team": 0}])
def test_an_impossible_player(tmp_path, field):
    header, rows = dumps.tick_dump()
    header["players"][0] |= field
    assert outcome(dumps.save_tick_dump(tmp_path, header, rows)) == ([], ["bad_document", "missing_header"])


def test_one_stem_in_several_folders(tmp_path):
    for number in (1, 2, 3):
        dumps.save_tick_dump(
            tmp_path / f"day{number}", *dumps.tick_dump(number, seconds=300 + 10 * number), stem="game"
        )
    (tmp_path / "day3" / "game.json").unlink()
    matches, rejects = read_matches([tmp_path])
    assert [(match.match_id, match.duration_ms) for match in matches] == [("1", 309_500), ("2", 319_500)]
    assert [(each.path, each.reason) for each in rejects] == [(f"{tmp_path}/day3/game.parquet", "missing_header")]


@pytest.mark.parametrize(
    "moment", [1_700_000_000, 1_700_000_000_000, "2023-11-14T22:13:20Z", "2023-11-15T06:13:20+08:00"]
)
def test_start_times(tmp_path, moment):
    header, rows = dumps.tick_dump()
    (match,), _ = read_matches([dumps.save_tick_dump(tmp_path, header | {"started_at": moment}, rows)])
    assert match.started_at == 1_700_000_000

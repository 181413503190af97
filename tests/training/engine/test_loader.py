import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings, strategies as st

from kingmaker.training.engine import loader as streams
from kingmaker.training.engine.loader import Loader, Piece, Stream
from tests.toy import toy_stream


@pytest.fixture(autouse=True, scope="module")
def small_windows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "LANE_ROWS", 8)
        yield


def rows(loader, start, stop):
    return [step.batch["row"].tolist() if step.real else [] for step in loader.steps(start, stop)]


@settings(max_examples=40)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.integers(1, 40), st.integers(1, 11))
def test_an_epoch_gives_every_row_once_in_equal_steps_on_any_number_of_workers(sizes, batch_size, workers):
    loaders = [Loader(toy_stream(sizes), batch_size, 0, rank, workers) for rank in range(workers)]
    steps = loaders[0].epoch_steps
    shares = [rows(loader, steps, 2 * steps) for loader in loaders]
    assert {len(share) for share in shares} == {steps}
    batches = [sorted(row for part in parts for row in part) for parts in zip(*shares, strict=True)]
    assert sorted(row for batch in batches for row in batch) == list(range(sum(sizes)))
    assert all(0 < len(batch) <= batch_size for batch in batches)
    if workers in (2, 4, 8):
        assert batches == [sorted(batch) for batch in rows(Loader(toy_stream(sizes), batch_size, 0), steps, 2 * steps)]


def test_any_step_can_be_resumed_from():
    whole = rows(Loader(toy_stream([90, 3, 50]), 16, 0), 0, 25)
    for start in range(25):
        assert rows(Loader(toy_stream([90, 3, 50]), 16, 0), start, 25) == whole[start:]


def test_epochs_and_seeds_shuffle_differently():
    first, second = (rows(Loader(toy_stream([64, 64]), 16, seed), 0, 16) for seed in (0, 1))
    assert first[:8] != first[8:]
    assert first != second
    assert max(first[0]) - min(first[0]) > 30


def test_a_worker_reads_only_its_share_and_keeps_a_bounded_amount(monkeypatch):
    monkeypatch.setattr(streams, "CACHE_BYTES", 100)
    read = []

    def piece(number):
        return Piece(8, lambda: read.append(number) or {"row": np.arange(8) + 8 * number})

    loader = Loader(Stream([piece(number) for number in range(64)]), 16, 0, rank=1, workers=2)
    rows(loader, 0, loader.epoch_steps)
    assert len(read) == 32
    assert len(loader._cache) <= 2


def decode(table):
    return {"row": table["row"].to_numpy(), "units": table["units"].chunk(0)}


def collate(columns):
    return streams.tensors({"row": columns["row"], "count": np.array(pc.list_value_length(columns["units"]))})


def test_parquet_rows_are_filtered_and_lists_stay_with_their_rows(tmp_path):
    table = pa.table({"row": range(100), "units": [[0] * (row % 7) for row in range(100)]})
    pq.write_table(table, tmp_path / "part.parquet", row_group_size=15)
    (tmp_path / "_SUCCESS").touch()
    stream = Stream.from_parquet(ds.dataset(tmp_path), ["row", "units"], decode, pc.field("row") >= 20, collate)
    batches = [step.batch for step in Loader(pickle.loads(pickle.dumps(stream)), 16, 0).steps(0, 5)]
    assert sorted(row for batch in batches for row in batch["row"].tolist()) == list(range(20, 100))
    assert all((batch["count"] == batch["row"] % 7).all() for batch in batches)
    assert [row for batch in stream.in_order(9) for row in batch["row"].tolist()] == list(range(20, 100))


def test_each_row_group_counts_only_its_own_rows(tmp_path):
    pq.write_table(pa.table({"row": range(25)}), tmp_path / "rows.parquet", row_group_size=10)
    stream = Stream.from_parquet(ds.dataset(tmp_path), ["row"], lambda table: {"row": table["row"].to_numpy()})
    assert [piece.rows for piece in stream.pieces] == [10, 10, 5]


def test_an_epoch_never_ends_on_a_sliver_of_the_pieces(monkeypatch):
    monkeypatch.setattr("kingmaker.training.engine.loader.LANE_ROWS", 100)
    pieces = [Stream.from_columns({"piece": np.full(100, number)}).pieces[0] for number in range(17)]
    for breadth, mixed in ((1, 9), (2, 17)):
        loader = Loader(Stream(pieces, breadth=breadth), 200, 0)
        *_, last = loader.steps(0, loader.epoch_steps)
        assert len(last.batch["piece"].unique()) == mixed


def test_helper_threads_change_no_step():
    stream = Stream([Stream.from_columns({"row": np.arange(n, n + 50)}).pieces[0] for n in range(0, 900, 50)])
    alone, helped = (Loader(stream, 16, 0, helpers=helpers).steps(3, 150) for helpers in (0, 3))
    assert [step.batch["row"].tolist() for step in helped] == [step.batch["row"].tolist() for step in alone]

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from kingmaker.training.engine.row_groups import row_groups, thinned


@pytest.fixture
def dataset(tmp_path):
    table = pa.table({"row": range(10_000), "hero": [row // 100 % 10 for row in range(10_000)]})
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=100)
    return ds.dataset(tmp_path)


def rows(groups):
    found = [row for group in groups for row in group.read(["row"])["row"].to_pylist()]
    assert len(found) == sum(group.rows for group in groups)
    return found


def test_only_row_groups_that_hold_a_chosen_row_are_listed(dataset):
    keep = (ds.field("hero") == 3) & (ds.field("row") > 350)
    groups = row_groups(dataset, keep)
    assert len(groups) == 10 and rows(groups) == dataset.to_table(filter=keep)["row"].to_pylist()
    assert rows(row_groups(dataset, keep, whole_files=True)) == rows(groups)
    assert row_groups(dataset, ds.field("hero") == 99) == []


def test_thinning_is_even_and_bounds_what_is_read(dataset):
    groups = row_groups(dataset, ds.field("row") >= 50)
    assert rows(thinned(groups, 995)) == list(range(59, 10_000, 10))
    few = thinned(groups, 50)
    assert len(rows(few)) == 50 and len(few) <= 10 and rows(few)[-1] > 9000

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from kingmaker.training.registry import losses
from kingmaker.training.registry.losses import bounded, gain, mean_loss

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"match_id": range(40), "weight": 1.0, "old": RANDOM.random(40), "new": RANDOM.random(40)})


def test_the_gain_has_the_paired_t_interval_and_counts_matches_not_rows():
    expected = stats.ttest_rel(ROWS["old"], ROWS["new"]).confidence_interval()
    for rows in (ROWS, pd.concat([ROWS] * 30)):
        saved = gain(rows, "new", "old", "log_loss")
        assert (saved.matches, saved.interval) == (40, pytest.approx(tuple(expected)))


def test_squared_errors_are_compared_as_their_roots():
    old, new = (mean_loss(ROWS, name, "rmse").value for name in ("old", "new"))
    assert old == pytest.approx(ROWS["old"].mean() ** 0.5)
    assert gain(ROWS, "new", "old", "rmse").value == pytest.approx(old - new)


@pytest.mark.parametrize("rows", [ROWS[:0], ROWS[:1], ROWS.assign(new=[np.nan, *[0] * 39])])
def test_too_few_matches_or_a_broken_answer_show_no_gain(rows):
    assert not gain(rows, "new", "old", "log_loss").interval[0] > -np.inf


def test_many_box_scores_crowd_out_no_timeline(monkeypatch):
    monkeypatch.setattr(losses, "MOST_MATCHES", 5)
    rows = [{"game": "hok", "source": "kpl", "depth": str(n < 3), "match_id": f"{n:03}"} for n in range(200)]
    chosen = bounded(pa.Table.from_pylist(rows))
    assert chosen == bounded(pa.Table.from_pylist(rows[::-1]))
    assert (chosen[:3], len(chosen)) == (["000", "001", "002"], 8)

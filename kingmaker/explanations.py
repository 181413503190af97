"""The biggest swings of matches, as a table."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from kingmaker.inputs import Given, model_for
from kingmaker.report.course import Course
from kingmaker.report.swings import swings
from kingmaker.report.words import Cast, Words
from pipelines.match import SIDES, Match

SWINGS = pa.schema(
    [
        ("match_id", pa.string()),
        ("start_s", pa.int32()),
        ("end_s", pa.int32()),
        ("team", pa.string()),  # the side that gained; `before` and `after` are its chances
        ("before", pa.float64()),
        ("after", pa.float64()),
        ("cause", pa.string()),
    ]
)


def explanations(matches: Sequence[Match], model: Given, count: int, language: str) -> pa.Table:
    words, joint = Words(language), functools.cache(functools.partial(model_for, "joint", model))
    rows = [
        swing._asdict() | {"match_id": match.match_id, "team": SIDES[swing.team]}
        for match in matches
        for swing in swings(Course.of(match, joint(match.game, match.mode)), Cast(match, words), count)
    ]
    return pa.Table.from_pylist(rows, SWINGS)

"""Ratings for matches or a scoreboard, from a model that may already be loaded."""

import os

import pyarrow as pa

from kingmaker.inputs import Given, Raw, matches_in, model_for
from pipelines.heroes import HeroNames
from pipelines.pairing import grouped
from pipelines.scoreboards.reader import read_scoreboard
from pipelines.scoreboards.sheets import is_scoreboard
from training.rating.formula import Rater
from training.rating.rate import load_rater, rate_matches, rate_scoreboard


def ratings(raw: Raw, model: Given) -> pa.Table:
    """A scoreboard is of Honor of Kings, unless a loaded model is of another game."""
    if isinstance(raw, str | os.PathLike) and is_scoreboard(os.fspath(raw)):
        spec = getattr(model, "spec", None)
        game, mode = (spec.game, spec.mode) if spec else ("hok", "5v5")
        return rate_scoreboard(read_scoreboard(os.fspath(raw), HeroNames(game)), _rater(model, game, mode))
    kinds = grouped(matches_in(raw), lambda match: (match.game, match.mode)).values()
    return pa.concat_tables(rate_matches(own, _rater(model, own[0].game, own[0].mode)) for own in kinds)


def _rater(model: Given, game: str, mode: str) -> Rater:
    return load_rater(None, game, mode) if model is None else model_for("rating", model, game, mode)

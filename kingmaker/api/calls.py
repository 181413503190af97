"""The calls that `import kingmaker` gives. Every command imports this, so libraries are imported inside them.

`raw` is a file, folder, glob or archive, a document as bytes, a timeline table as a data frame, a match, or a list of
those. `game` is for a table that names none. `model` is a loaded model, an MLflow URI or a folder; by default, the
champion of each match's game.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, overload

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS

if TYPE_CHECKING:
    import pyarrow as pa

    from kingmaker.analysis.draft import Advice, Heroes
    from kingmaker.api.inputs import Given, Raw
    from kingmaker.pipelines.match.model import Match
    from kingmaker.training.joint.model import Joint
    from kingmaker.training.policy.model import Policy
    from kingmaker.training.rating.model import Rating
    from kingmaker.training.registry.loading import Uri


def read_matches(raw: Raw, *, game: str | None = None, columns: dict[str, str] | None = None) -> list[Match]:
    """Every usable match. Whatever is left out is named on standard error. `columns` maps a table's headers."""
    from kingmaker.api.inputs import matches_in
    from kingmaker.pipelines.games import game_named
    from kingmaker.pipelines.ingest.timelines.config import TableConfig

    return matches_in(raw, TableConfig(game=game and game_named(game).name, columns=columns or {}))


def read_match(raw: Raw, *, game: str | None = None) -> Match:
    """The one match in `raw`, which may come as several files, such as a Riot match and its timeline."""
    matches = read_matches(raw, game=game)
    if len(matches) > 1:
        raise KingmakerError(f"one match is needed, but there are {len(matches):,}; read_matches gives them all")
    return matches[0]


@overload
def load_model(kind: Literal["joint"], uri: Uri = None, *, game: str | None = None, mode: str = "5v5") -> Joint: ...
@overload
def load_model(kind: Literal["rating"], uri: Uri = None, *, game: str | None = None, mode: str = "5v5") -> Rating: ...
@overload
def load_model(
    kind: Literal["policy"], uri: Uri = None, *, game: str | None = None, mode: str = "5v5", hero: int | None = None
) -> Policy: ...
def load_model(
    kind: str, uri: Uri = None, *, game: str | None = None, mode: str = "5v5", hero: int | None = None
) -> Any:
    """The model at `uri`, or else the champion of `game`, which is Honor of Kings unless given.

    Where a game has no joint champion, that is the starter.
    """
    from kingmaker.pipelines.games import game_named
    from kingmaker.training.registry import loading

    if kind not in KINDS:
        raise KingmakerError(f"there is no kind of model {kind!r}; the kinds are {', '.join(KINDS)}")
    return loading.load_model(kind, uri, game_named(game or "hok").name if uri is None else game, mode, hero)


def predict(raw: Raw, model: Given = None, *, game: str | None = None) -> pa.Table:
    """Blue's chance every 30 s, and each feature group's contribution: the rows of `kingmaker predict`."""
    from kingmaker.api.predictions import predictions

    return predictions(read_matches(raw, game=game or _game_of(model)), model)


def plays(raw: Raw, model: Given = None, *, game: str | None = None) -> pa.Table:
    """Each player's share of every kill, death, building and objective, in points: the rows of `kingmaker plays`."""
    from kingmaker.api.predictions import valued_plays

    return valued_plays(read_matches(raw, game=game or _game_of(model)), model)


def explain(
    raw: Raw, model: Given = None, *, count: int = 3, language: str = "en", game: str | None = None
) -> pa.Table:
    """Each match's biggest swings in time order, with the side that gained and the cause in words."""
    from kingmaker.api.predictions import explanations

    return explanations(read_matches(raw, game=game or _game_of(model)), model, count, language)


def rate(raw: Raw, model: Given = None) -> pa.Table:
    """Each player of matches or of a scoreboard file, with `predicted_rating` and its parts."""
    from kingmaker.api.ratings import ratings

    return ratings(raw, model)


def act(raw: Raw, model: Given = None, *, t_s: float | None = None) -> pa.Table:
    """What the policy would have each living hero do at `t_s` of one match with ticks; by default, at its last tick."""
    from kingmaker.api.acting import decisions_at

    return decisions_at(read_match(raw), model, t_s)


def draft(
    blue: Heroes = (),
    red: Heroes = (),
    *,
    banned: Heroes = (),
    blue_used: Heroes = (),
    red_used: Heroes = (),
    among: Heroes = (),
    data: str | os.PathLike[str] | None = None,
    blue_team: str | None = None,
    red_team: str | None = None,
    first: str = "blue",
    model: Given = None,
    game: str | None = None,
    language: str = "en",
) -> Advice:
    """Blue's chance from the picks so far, and a table of each side's next picks, the best first.

    With a lake as `data`, also what each side is likely to pick and ban next.
    """
    from kingmaker.analysis.draft import Question, advise
    from kingmaker.api.inputs import model_for
    from kingmaker.report.words import Words

    if model is None or isinstance(model, str | os.PathLike):
        model = load_model("joint", model, game=game)
    joint = model_for("joint", model, game or model.spec.game, model.spec.mode)
    question = Question(blue, red, banned, blue_used, red_used, among, blue_team, red_team, first)
    return advise(joint, question, os.fspath(data) if data else None, Words(language))


def write_report(
    raw: Raw,
    out: str | os.PathLike[str],
    *,
    joint: Given = None,
    rating: Given = None,
    policy: Given = None,
    language: str = "en",
    game: str | None = None,
) -> None:
    """The page of `kingmaker report`."""
    from kingmaker.report.words import Words
    from kingmaker.report.writer import Reporter

    Reporter(Words(language), joint, rating, policy).write(read_matches(raw, game=game or _game_of(joint)), out, raw)


def _game_of(model: Given) -> str | None:
    return getattr(getattr(model, "spec", None), "game", None)

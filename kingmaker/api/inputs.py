"""Matches and models, from whatever names them."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.ingest.reading import read_documents, read_matches
from kingmaker.pipelines.ingest.timelines.config import NO_SETTINGS, TableConfig
from kingmaker.pipelines.ingest.timelines.files import DataFrame, as_parquet, is_data_frame
from kingmaker.pipelines.match.model import Match
from kingmaker.training.registry.loading import Uri, checked, load_model

if TYPE_CHECKING:
    from kingmaker.training.engine.model import Model

Source: TypeAlias = str | os.PathLike[str] | bytes | Match | DataFrame  # a file, folder, glob or archive; a document
Raw: TypeAlias = Source | Iterable[Source]
Given: TypeAlias = "Model | Uri"  # None is the champion

SHOWN_REJECTS = 10


def matches_in(raw: Raw, tables: TableConfig = NO_SETTINGS) -> list[Match]:
    """At least one match. What cannot be used is named in notices, or in the error if that is everything."""
    single = isinstance(raw, str | bytes | Mapping) or not isinstance(raw, Iterable) or is_data_frame(raw)
    given: Any = [raw] if single else raw
    sources = [as_parquet(each) if is_data_frame(each) else each for each in given]
    if odd := [type(each).__name__ for each in sources if not isinstance(each, str | os.PathLike | bytes | Match)]:
        raise KingmakerError(f"give paths, matches, data frames or JSON documents as bytes, not a {odd[0]}")
    paths = [os.fspath(each) for each in sources if isinstance(each, str | os.PathLike)]
    filed, rejects = read_matches(paths, tables)
    documented, more = read_documents([each for each in sources if isinstance(each, bytes)], tables)
    matches = [*(each for each in sources if isinstance(each, Match)), *filed, *documented]
    causes = [f"{each.path}: {each.reason}: {each.detail}" for each in rejects + more]
    if len(causes) > SHOWN_REJECTS:
        causes[SHOWN_REJECTS:] = [f"{len(causes) - SHOWN_REJECTS:,} more"]
    if not matches:
        raise KingmakerError("\n".join([f"there is no usable match in {', '.join(paths[:3]) or 'the input'}", *causes]))
    for cause in causes:
        notice(f"Left out {cause}")
    return matches


def model_for(kind: str, given: Given, game: str, mode: str) -> Any:
    """The model, once it is known to be of this kind, game and mode. With no joint champion, the starter."""
    if given is None or isinstance(given, str | os.PathLike):
        return load_model(kind, given, game, mode)
    if getattr(given, "is_starter", False) and kind == given.kind:
        return load_model(kind, "starter", game, mode)
    return checked(given, "the model given", kind, game, mode)

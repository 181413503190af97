"""From matches and models to the report's files."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kingmaker.analysis.timeline import Timeline, chances_before
from kingmaker.api.inputs import Given, Raw, matches_in, model_for
from kingmaker.api.output import Output
from kingmaker.pipelines.base.progress import bar
from kingmaker.pipelines.match.model import Match
from kingmaker.report.draft import DraftSection
from kingmaker.report.overview import Context, overview
from kingmaker.report.pages import fragment, page
from kingmaker.report.play import play
from kingmaker.report.players import players
from kingmaker.report.words import MatchNames, Words
from kingmaker.training.rating.formula import Formula
from kingmaker.training.registry.loading import NotRegisteredError

PAGES = (".html", ".htm")
MATCHES_PER_FILE = 200  # more would make a page slow to open


def write_report(
    raw: Raw,
    out: Path,
    *,
    joint: Given = None,
    rating: Given = None,
    policy: Given = None,
    language: str = "en",
    hero_list: str | None = None,
    inputs: object = None,
) -> int:
    """Returns the number of matches. Past `MATCHES_PER_FILE`, `out` is the index of further files beside it.

    `inputs` names the files that `raw` was read from, if it has been read.
    """
    first = Output(out, inputs, raw, hero_list, suffixes=PAGES)
    words = Words(language)
    matches = sorted(matches_in(raw), key=lambda match: (match.game, match.mode, match.started_at or 0))
    reporter = Reporter(joint, rating, policy, words, hero_list)
    for match in matches:
        reporter.models(match.game, match.mode)  # a missing model should stop the run before anything is written
    parts = [matches[start : start + MATCHES_PER_FILE] for start in range(0, len(matches), MATCHES_PER_FILE)]
    if len(parts) == 1:
        told = list(reporter.tell(matches))
        save(first, words, told, index=index_of(told, "") * (len(told) > 1), home="#" * (len(told) > 1))
        return len(matches)
    index = []
    with bar("reporting", len(matches), "matches") as progress:
        for number, part in enumerate(parts, 1):
            name, told = f"{out.stem}_matches/{number}.html", list(reporter.tell(part))
            save(
                Output(out.parent / name, inputs, suffixes=PAGES),
                words,
                told,
                index=index_of(told, ""),
                home=f"../{quote(out.name)}",
            )
            index += index_of(told, f"./{quote(name)}")
            progress.update(len(part))
    save(first, words, [], index=index, home="")
    return len(matches)


class Reporter:
    def __init__(self, joint: Given, rating: Given, policy: Given, words: Words, hero_list: str | None) -> None:
        self._joint, self._rating = joint, rating
        self._words, self._hero_list = words, hero_list
        self.models = functools.cache(self._load)
        self._policy_of = functools.cache(functools.partial(self._optional, "policy", policy))

    def tell(self, matches: Sequence[Match]) -> Iterator[Context]:
        for match in matches:
            joint, draft, rater = self.models(match.game, match.mode)
            policy = self._policy_of(match.game, match.mode) if match.ticks else None
            timeline, names = Timeline.of(match, joint), MatchNames(match, self._words, self._hero_list)
            yield overview(timeline, names) | {
                "anchor": f"match-{match.game}-{quote(match.match_id, errors='replace')}",
                "before": chances_before([match], joint)[0],
                "draft": draft.of(timeline, names),
                "players": players(timeline, rater, names),
                "play": play(match, policy, names),
            }

    def _load(self, game: str, mode: str) -> tuple[Any, ...]:
        joint = model_for("joint", self._joint, game, mode)
        formula = Formula() if game in ("hok", "arena") else None  # in other games it means little
        return joint, DraftSection(joint), self._optional("rating", self._rating, game, mode) or formula

    @staticmethod
    def _optional(kind: str, given: Given, game: str, mode: str) -> Any:
        """A champion may be missing, but a model that was asked for may not."""
        try:
            return model_for(kind, given, game, mode)
        except NotRegisteredError:
            if given is not None:
                raise
            return None


def index_of(told: list[Context], file: str) -> list[Context]:
    listed = ("row", "sides", "chance", "starter", "trained_on")
    return [{name: each[name] for name in listed} | {"link": f"{file}#{each['anchor']}"} for each in told]


def save(
    out: Output,
    words: Words,
    told: list[Context],
    index: list[Context],
    home: str,
    template: str = "report",
    **more: Any,
) -> None:
    articles = [fragment("match", words, home=home, **each) for each in told]
    out.write_bytes(page(template, words, articles=articles, index=index, told=told, home=home, **more))

"""From matches and models to the report's files."""

import functools
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from kingmaker.analysis.timeline import Timeline, chances_before
from kingmaker.api.inputs import Given, model_for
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
from kingmaker.training.registry.loading import has_champion

PAGES = (".html", ".htm")
MATCHES_PER_FILE = 200  # more would make a page slow to open


class Reporter:
    def __init__(self, words: Words, joint: Given = None, rating: Given = None, policy: Given = None) -> None:
        self.words, self._given = words, {"joint": joint, "rating": rating, "policy": policy}
        self.model, self._draft = functools.cache(self._load), functools.cache(DraftSection)

    def write(self, matches: Sequence[Match], out: str | os.PathLike[str], inputs: object) -> None:
        """Past `MATCHES_PER_FILE`, `out` is the index of further files beside it. `inputs` are the matches' files."""
        first = Output(out, inputs, self.words.hero_list, suffixes=PAGES)
        matches = sorted(matches, key=lambda match: (match.game, match.mode, match.started_at or 0))
        if len(matches) <= MATCHES_PER_FILE:
            told, several = list(map(self.tell, matches)), len(matches) > 1
            return first.write_bytes(self.page(told, index_of(told) * several, home="#" * several))
        for match in matches:  # a missing model should stop the run before anything is written
            for kind in ("joint", "rating"):
                self.model(kind, match.game, match.mode)
        index = []
        with bar("reporting", len(matches), "matches") as progress:
            for number, start in enumerate(range(0, len(matches), MATCHES_PER_FILE), 1):
                name = f"{first.path.stem}_matches/{number}.html"
                told = list(map(self.tell, matches[start : start + MATCHES_PER_FILE]))
                html = self.page(told, index_of(told), home=f"../{quote(first.path.name)}")
                Output(first.path.parent / name, inputs, suffixes=PAGES).write_bytes(html)
                index += index_of(told, f"./{quote(name)}")
                progress.update(len(told))
        return first.write_bytes(self.page([], index, home=""))

    def tell(self, match: Match) -> Context:
        joint, rater = (self.model(kind, match.game, match.mode) for kind in ("joint", "rating"))
        formula = Formula() if match.game in ("hok", "arena") else None  # in other games it means little
        policy = self.model("policy", match.game, match.mode) if match.ticks else None
        timeline, names = Timeline.of(match, joint), MatchNames(match, self.words)
        return overview(timeline, names) | {
            "anchor": f"match-{match.game}-{quote(match.match_id, errors='replace')}",
            "before": chances_before([match], joint)[0],
            "draft": self._draft(joint).of(timeline, names),
            "players": players(timeline, rater or formula, names),
            "play": play(match, policy, names),
        }

    def page(
        self, told: list[Context], index: list[Context], home: str, template: str = "report", **more: Any
    ) -> bytes:
        articles = [fragment("match", self.words, home=home, **each) for each in told]
        return page(template, self.words, articles=articles, index=index, told=told, home=home, **more)

    def _load(self, kind: str, game: str, mode: str) -> Any:
        """A champion may be missing, but a model that was asked for may not."""
        wanted = kind == "joint" or self._given[kind] is not None or has_champion(kind, game, mode)
        return model_for(kind, self._given[kind], game, mode) if wanted else None


def index_of(told: list[Context], file: str = "") -> list[Context]:
    listed = ("row", "sides", "chance", "starter", "trained_on")
    return [{name: each[name] for name in listed} | {"link": f"{file}#{each['anchor']}"} for each in told]

"""What things are called, in each language."""

import functools
import tomllib
from collections.abc import Sequence
from importlib import resources
from typing import Any

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.match.model import SIDES, Match
from kingmaker.report import LANGUAGES, language_of


class Words:
    """Called with a phrase's key in `languages/`, such as `page.winner`, and the values for its gaps."""

    def __init__(self, language: str, hero_list: str | None = None) -> None:
        self.language, self.hero_list = language_of(language), hero_list
        if self.language not in LANGUAGES:
            raise KingmakerError(f"there is no language {language!r}; use one of {', '.join(LANGUAGES)}")
        self.phrases = _phrases(self.language)

    def __call__(self, key: str, **values: Any) -> str:
        section, _, name = key.partition(".")
        if section == "groups" and name not in self.phrases[section]:  # a user's own column
            return name.replace("_", " ")
        phrases = self.phrases[section]
        return str(((values.get("count") == 1 and phrases.get(f"{name}_one")) or phrases[name]).format(**values))

    def sides(self, game: str) -> list[str]:
        names = self.phrases["sides"]
        return [names.get(f"{game}_{side}", names[side]) for side in SIDES]

    def position(self, game: str, name: str) -> str:
        names = self.phrases["positions"]
        return str(names.get(f"{game}_{name}") or names.get(name, name))

    def listed(self, things: Sequence[str]) -> str:
        return _joined(things, self.phrases["comma"], self.phrases["and"])

    def clauses(self, clauses: Sequence[str]) -> str:
        return _joined(clauses, self.phrases["then"], self.phrases["and_then"])

    def sentences(self, sentences: Sequence[str]) -> str:
        return "".join(each + self.phrases["full_stop"] for each in sentences).rstrip()

    def taken(self, name: str, count: int = 1) -> str:
        """`a tower`, or `3 towers`."""
        return str(self.phrases["taken"][name][count > 1].format(count=count))


class MatchNames:
    """The names of one match's sides, teams and heroes."""

    def __init__(self, match: Match, words: Words, others: Sequence[Match] = ()) -> None:
        self.words = words
        self.sides = words.sides(match.game)
        self.teams = [(name or "").strip() or side for name, side in zip(match.team_names, self.sides, strict=True)]
        if self.teams[0] == self.teams[1]:
            self.teams = [words("sides.both", team=self.teams[0], side=side) for side in self.sides]
        self._names = _hero_names(match.game, words.hero_list)
        self._seen = {player.hero: player.hero_name for each in (*others, match) for player in each.players}
        self.units = {player.unit: self.hero(player.hero) for player in match.players}

    def hero(self, hero: int) -> str:
        name = self._names.name(hero, self.words.language)
        return self._seen.get(hero) or f"#{hero}" if name == str(hero) else name


def clock(t_s: float) -> str:
    return f"{int(t_s) // 60}:{int(t_s) % 60:02}"


def percent(chance: float) -> int:
    """Never 0 or 100, since no running game is certain."""
    return min(max(round(100 * chance), 1), 99)


def percents(blue: float) -> tuple[int, int]:
    return percent(blue), 100 - percent(blue)


def signed(points: float, digits: int = 0) -> str:
    return f"{points:+z.{digits}f}".replace("-", "−")


def inert(text: str) -> str:
    """For a terminal, to which a name must not be able to send commands."""
    return "".join(each if each.isprintable() else " " for each in text)


def _joined(parts: Sequence[str], between: str, before_last: str) -> str:
    return before_last.join(filter(None, (between.join(parts[:-1]), *parts[-1:])))


@functools.cache
def _phrases(language: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("languages", f"{language}.toml").read_text("utf-8"))


_hero_names = functools.cache(HeroNames)

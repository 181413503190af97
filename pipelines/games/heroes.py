"""Hero names for display, and ids from what a user types."""

import codecs
import difflib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.games.game import plain


class _Listed(msgspec.Struct):
    """An entry of Honor of Kings' official `herolist.json`."""

    ename: int
    cname: str
    id_name: str | None = None


class HeroNames:
    """The official list's names come first, then the built-in ones, then those `seen` in the data."""

    def __init__(self, game: str, hero_list: str | Path | None = None, seen: Mapping[int, str] | None = None) -> None:
        self.game = game
        self._names: dict[int, tuple[str | None, str | None]] = {
            hero: (name, None) if name.isascii() else (None, name) for hero, name in (seen or {}).items()
        }
        spellings = list((seen or {}).items())
        for hero, names in game_named(game).heroes.items():
            self._names[hero] = names
            spellings += [(hero, name) for name in names if name]
        for entry in _read_list(Path(hero_list)) if hero_list and game == "hok" else ():
            english = self._names.get(entry.ename, (None,))[0]
            self._names[entry.ename] = (english or (entry.id_name or "").title() or None, entry.cname)
            spellings = [(entry.ename, entry.id_name or entry.cname), *spellings, (entry.ename, entry.cname)]
        self._ids = {plain(name): hero for hero, name in spellings}

    def name(self, hero: int, language: str = "en") -> str:
        english, chinese = self._names.get(hero, (None, None))
        return (chinese or english if language == "zh" else english or chinese) or str(hero)

    def id(self, text: str | int) -> int:
        key = plain(str(text))
        if key.isdecimal() and int(key) < 2**31:  # the tables hold int32
            return int(key)
        if key in self._ids:
            return self._ids[key]
        language = "en" if key.isascii() else "zh"
        near = difflib.get_close_matches(key, self._ids, n=1, cutoff=0.5)
        hint = f"did you mean {self.name(self._ids[near[0]], language)}?" if near else "give its id instead"
        raise KingmakerError(f"no {self.game} hero is called {text!r}; {hint}")


def _read_list(path: Path) -> list[_Listed]:
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=list[_Listed], strict=False)
    except (OSError, ValueError) as error:
        raise KingmakerError(f"cannot read the hero list {path}: {error}") from error

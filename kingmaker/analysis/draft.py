"""Questions about a draft: its win chance so far, and the best next picks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.match.model import SIDES, TEAM_SIZES
from kingmaker.training.joint.model import Joint

Heroes = str | int | Sequence[str | int]  # ids or names; one text may hold several, with commas between

PICKS = pa.schema(
    [
        ("team", pa.string()),
        ("hero", pa.int32()),
        ("hero_name", pa.string()),
        ("win_probability", pa.float64()),  # of that team, with this pick added
        ("change", pa.float64()),
    ]
)


class Advice(NamedTuple):
    """`picks` has every hero open to each side that has a free seat: blue's and then red's, the best first."""

    blue: list[str]
    red: list[str]
    blue_win_probability: float
    picks: pa.Table


class Question(NamedTuple):
    blue: Heroes = ()
    red: Heroes = ()
    banned: Heroes = ()
    blue_used: Heroes = ()  # earlier in the series, and so closed to that team alone
    red_used: Heroes = ()
    among: Heroes = ()  # the only heroes to suggest, if any


def advise(model: Joint, question: Question, hero_list: str | None = None, language: str = "en") -> Advice:
    if "draft" not in model.spec.groups:
        raise KingmakerError(
            "the starter knows no heroes, so it cannot judge a draft; `kingmaker train joint` makes a model that does"
            if model.is_starter
            else "this model was trained without heroes, so it cannot judge a draft; set joint.role=true"
        )
    names = HeroNames(model.spec.game, hero_list)
    blue, red, banned, blue_used, red_used, among = (_ids(heroes, names) for heroes in question)
    teams, used = (blue, red), (blue_used, red_used)
    for side, picked, earlier in zip(SIDES, teams, used, strict=True):
        for hero in picked:
            if hero in banned or hero in earlier:
                why = "is banned" if hero in banned else f"was already used by {side}"
                raise KingmakerError(f"{side} cannot pick {names.name(hero)}, who {why}")
    if unknown := [names.name(hero) for hero in dict.fromkeys(blue + red + among) if hero not in model.spec.heroes]:
        notice(f"The model has not seen these heroes, and counts them as average: {', '.join(unknown)}")
    chance = model.draft_chance(blue, red)
    rows = []
    for team, side in enumerate(SIDES):
        closed = {*blue, *red, *banned, *used[team]}
        heroes = [hero for hero in dict.fromkeys(among or model.spec.heroes) if hero not in closed]
        if heroes and len(teams[team]) < TEAM_SIZES[model.spec.mode]:
            line_ups = [(blue, [*red, hero]) if team else ([*blue, hero], red) for hero in heroes]
            chances = abs(team - model.draft_chances(line_ups)).tolist()
            rows += [
                (side, hero, names.name(hero, language), own, own - abs(team - chance))
                for hero, own in sorted(zip(heroes, chances, strict=True), key=lambda pick: -pick[1])
            ]
    picks = pa.Table.from_pylist([dict(zip(PICKS.names, row, strict=True)) for row in rows], PICKS)
    blue_names, red_names = ([names.name(hero, language) for hero in picked] for picked in teams)
    return Advice(blue_names, red_names, chance, picks)


def _ids(heroes: Heroes, names: HeroNames) -> list[int]:
    texts = [heroes] if isinstance(heroes, str | int) else heroes
    return [names.id(each) for text in texts for each in re.split("[,，、]", str(text)) if each.strip()]

"""Questions about a draft: what each side will do next, the win chance so far, and the best next picks."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kingmaker.analysis.draft_forecast import FITTED_ON, WARM_UP, History, Turn, next_turns
from kingmaker.analysis.positions import HeroPositions
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import notice
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.match.model import SIDES, TEAM_SIZES
from kingmaker.report.words import Words
from kingmaker.training.joint.model import Joint

Heroes = str | int | Sequence[str | int]  # ids or names; one text may hold several, with commas between
Sides = tuple[list[int], list[int]]  # blue's heroes and red's

PICKS = pa.schema(
    [
        ("team", pa.string()),
        ("hero", pa.int32()),
        ("hero_name", pa.string()),
        ("win_probability", pa.float64()),  # of that team, with this pick added
        ("change", pa.float64()),
        ("position", pa.string()),
    ]
)
LIKELY = pa.schema([*list(PICKS)[:3], ("kind", pa.string()), ("probability", pa.float64())])
DENIED = 3


class Advice(NamedTuple):
    """`picks` has the heroes that fit each side with a free seat: blue's and then red's, the best first."""

    blue: list[str]
    red: list[str]
    blue_win_probability: float | None
    picks: pa.Table
    why: str | None  # there is no chance
    turn: dict[str, str] | None  # the `team` that chooses next, and the `kind` of choice
    likely: pa.Table  # each side's next pick and ban, in the order in which they come, the likeliest hero first
    deny: list[str]  # for the side whose turn it is: the other's likeliest picks that it can ban or take


class Question(NamedTuple):
    blue: Heroes = ()
    red: Heroes = ()
    banned: Heroes = ()  # in the order made
    blue_used: Heroes = ()  # earlier in the series, and so closed to that team alone
    red_used: Heroes = ()
    among: Heroes = ()  # the only heroes to suggest, if any
    blue_team: str | None = None
    red_team: str | None = None
    first: str = "blue"  # the side that picks first


def advise(model: Joint, question: Question, data: str | None, words: Words) -> Advice:
    """`data` is a lake, whose drafts tell the order of play and each team's habits."""
    spec, names = model.spec, HeroNames(model.spec.game, words.hero_list)
    if "draft" not in spec.groups and not data:
        raise KingmakerError(
            "the starter knows no heroes, so it cannot judge a draft; `kingmaker train joint` makes a model that does"
            if model.is_starter
            else "this model was trained without heroes, so it cannot judge a draft; set joint.role=true"
        )
    blue, red, banned, blue_used, red_used, among = (_ids(heroes, names) for heroes in question[:6])
    teams, used = (blue, red), (blue_used, red_used)
    if question.first not in SIDES:
        raise KingmakerError(f"the side that picks first is blue or red, not {question.first!r}")
    if (question.blue_team or question.red_team) and not data:
        raise KingmakerError("a team's habits come from a lake; give it with --data")
    _refuse_closed(teams, banned, used, names)
    chance = model.draft_chance(blue, red)
    positions, turns = HeroPositions(spec.game, spec.heroes, np.array(spec.positions)), []
    if data:
        history = History(data, Selection(game=spec.game, mode=spec.mode), FITTED_ON + WARM_UP)
        turns = next_turns(history, teams, banned, used, (question.blue_team, question.red_team), question.first)
        positions = HeroPositions(spec.game, history.heroes, history.habits.games)
    why = _objection(model, teams, positions, names, words)
    unknown = [names.name(hero) for hero in dict.fromkeys(blue + red + among) if hero not in spec.heroes]
    if unknown and not why:
        notice(f"The model has not seen these heroes, and counts them as average: {', '.join(unknown)}")
    if not positions.known and spec.mode == "5v5":
        notice("No hero's positions are known, so a team may be unplayable; train the model again, or give --data")
    picks = []
    for team in () if why else (0, 1):
        heroes = [hero for hero in dict.fromkeys(among or spec.heroes) if hero not in blue + red + banned + used[team]]
        picks += _suggestions(model, teams, team, heroes, positions)
    name = functools.partial(names.name, language=words.language)
    likely = [(turn.side, hero, turn.kind, own) for turn in turns for hero, own in turn.chances]
    return Advice(
        blue=list(map(name, blue)),
        red=list(map(name, red)),
        blue_win_probability=None if why else chance,
        picks=_table(picks, name, PICKS),
        why=why or None,
        turn={"team": SIDES[turns[0].side], "kind": turns[0].kind} if turns else None,
        likely=_table(likely, name, LIKELY),
        deny=list(map(name, _denials(turns, teams, used, positions))),
    )


def _table(rows: list[tuple], name: Callable[[int], str], schema: pa.Schema) -> pa.Table:
    named = [(SIDES[side], hero, name(hero), *rest) for side, hero, *rest in rows]
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in named], schema)


def _objection(model: Joint, teams: Sides, positions: HeroPositions, names: HeroNames, words: Words) -> str:
    """Why the model cannot judge these line-ups, or nothing if it can."""
    game, reasons = model.spec.game, [words("draft.no_heroes")] * ("draft" not in model.spec.groups)
    for side, team in zip(words.sides(game), teams, strict=True):
        if seats := [
            words("draft.seat", hero=names.name(hero, words.language), position=words.position(game, position))
            for hero, position in positions.misfits(team)
        ]:
            reasons.append(words("draft.unplayable", team=side, seats=words.listed(seats)))
    return " ".join(reasons)


def _refuse_closed(teams: Sides, banned: list[int], used: Sides, names: HeroNames) -> None:
    for side, picked, earlier in zip(SIDES, teams, used, strict=True):
        for hero in picked:
            if hero in banned or hero in earlier:
                why = "is banned" if hero in banned else f"was already used by {side}"
                raise KingmakerError(f"{side} cannot pick {names.name(hero)}, who {why}")


def _suggestions(model: Joint, teams: Sides, team: int, heroes: list[int], positions: HeroPositions) -> list[tuple]:
    """Side, hero, the side's chance with it, the change, and position: the best first."""
    if len(teams[team]) >= TEAM_SIZES[model.spec.mode]:
        return []
    seats = {hero: positions.fit(teams[team], hero) for hero in heroes}
    heroes, (blue, red) = [hero for hero in heroes if seats[hero][0]], teams
    line_ups = [(blue, [*red, hero]) if team else ([*blue, hero], red) for hero in heroes]
    now, *chances = abs(team - model.draft_chances([teams, *line_ups])).tolist()
    rows = [(team, hero, own, own - now, seats[hero][1]) for hero, own in zip(heroes, chances, strict=True)]
    return sorted(rows, key=lambda row: -row[2])


def _denials(turns: list[Turn], teams: Sides, used: Sides, positions: HeroPositions) -> list[int]:
    if not turns:
        return []
    side, kind, _ = turns[0]
    theirs = [turn for turn in turns if turn.kind == "pick" and turn.side != side]
    wanted = [hero for turn in theirs for hero, _ in turn.chances[: 3 * DENIED]]
    if kind == "pick":
        wanted = [hero for hero in wanted if hero not in used[side] and positions.fit(teams[side], hero)[0]]
    return wanted[:DENIED]


def _ids(heroes: Heroes, names: HeroNames) -> list[int]:
    texts = [heroes] if isinstance(heroes, str | int) else heroes
    return [names.id(each) for text in texts for each in re.split("[,，、]", str(text)) if each.strip()]

"""A match's biggest changes of fortune, and their causes in plain words."""

from typing import NamedTuple

from kingmaker.report.course import Course
from kingmaker.report.words import Cast, signed
from pipelines.games import GAMES

LONGEST = 4  # frames: two minutes
PRICE = 0.015  # of each frame's length, so that a swing stops where the curve flattens
SMALLEST = 0.01
NOTABLE_GOLD = 200


class Swing(NamedTuple):
    """`before` and `after` are the chances of `team`, the side that gained."""

    start_s: int
    end_s: int
    team: int
    before: float
    after: float
    cause: str


def swings(course: Course, cast: Cast, count: int = 3) -> list[Swing]:
    """The biggest ones that do not overlap, in time order."""
    chance = course.chance
    spans = [
        (abs(chance[last] - chance[first]) - PRICE * (last - first), first, last)
        for last in range(len(chance))
        for first in range(max(last - LONGEST, 0), last)
        if abs(chance[last] - chance[first]) >= SMALLEST
    ]
    chosen: list[tuple[int, int]] = []
    for _, first, last in sorted(spans, reverse=True):
        if len(chosen) < count and all(last <= start or first >= end for start, end in chosen):
            chosen.append((first, last))
    return [_swing(course, cast, first, last) for first, last in sorted(chosen)]


def _swing(course: Course, cast: Cast, first: int, last: int) -> Swing:
    team = int(course.chance[last] < course.chance[first])
    before, after = (float(abs(team - course.chance[frame])) for frame in (first, last))
    cause = cast.words.sentences([_deeds(course, cast, team, first, last), _credit(course, cast, team, first, last)])
    return Swing(int(course.t_s[first]), int(course.t_s[last]), team, before, after, cause)


def _deeds(course: Course, cast: Cast, team: int, first: int, last: int) -> str:
    words, other = cast.words, 1 - team
    kills, gold = course.gained("kills", first, last), course.gained("gold", first, last)
    names = ("towers", *GAMES[course.match.game].objectives)
    gains = {name: course.gained(name, first, last) for name in names}
    taken = [[words.taken(name, gain[side]) for name, gain in gains.items() if gain[side] > 0] for side in (0, 1)]
    deeds = []
    if kills[team] >= max(kills[other], 1):
        victims = _victims(course, cast, team, first, last)
        if not kills[other] and len(set(victims)) == kills[team] <= 3:
            deeds.append(words("swing.killed", heroes=words.listed(victims)))
        else:
            key = "swing.kills" if kills[team] > kills[other] else "swing.traded"
            deeds.append(words(key, won=kills[team], lost=kills[other]))
    elif kills[other] > kills[team]:
        taken[other].insert(0, words.taken("kills", kills[other]))
        taken[team][:0] = [words.taken("kills", kills[team])] * (kills[team] > 0)
    if taken[team]:
        deeds.append(words("swing.took", things=words.listed(taken[team])))
    if gold[team] - gold[other] >= NOTABLE_GOLD:
        deeds.append(words("swing.gold", other=cast.teams[other], gold=f"{round(gold[team] - gold[other], -2):,}"))
    own = words("swing.deeds" if deeds else "swing.quiet", team=cast.teams[team], deeds=words.clauses(deeds))
    if not taken[other]:
        return own
    return words("swing.despite", deeds=own, other=cast.teams[other], things=words.listed(taken[other]))


def _victims(course: Course, cast: Cast, team: int, first: int, last: int) -> list[str]:
    return [
        cast.units[event.victim]
        for event in course.match.events
        if event.team == team and event.victim in cast.units
        if course.t_s[first] < event.t_ms / 1000 <= course.t_s[last]
    ]


def _credit(course: Course, cast: Cast, team: int, first: int, last: int) -> str:
    """The largest part, and the next two unless they are slight beside it."""
    gains = {name: points * (1 - 2 * team) for name, points in course.change(first, last).items()}
    largest = sorted(gains, key=gains.__getitem__, reverse=True)[:3]
    parts = [
        cast.words(
            "swing.part", group=cast.words(f"groups.{name}").lower(), points=signed(gains[name], int(gains[name] < 1))
        )
        for name in largest
        if gains[name] >= gains[largest[0]] / 5
    ]
    return cast.words("swing.credit", groups=cast.words.listed(parts))

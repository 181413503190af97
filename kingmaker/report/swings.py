"""A match's biggest changes of fortune, and their causes in plain words."""

from typing import NamedTuple

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.games import GAMES
from kingmaker.report.words import MatchNames, signed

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


def swings(timeline: Timeline, names: MatchNames, count: int = 3) -> list[Swing]:
    """The biggest ones that do not overlap, in time order."""
    chance = timeline.chance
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
    return [_swing(timeline, names, first, last) for first, last in sorted(chosen)]


def _swing(timeline: Timeline, names: MatchNames, first: int, last: int) -> Swing:
    team = int(timeline.chance[last] < timeline.chance[first])
    before, after = (float(abs(team - timeline.chance[frame])) for frame in (first, last))
    cause = names.words.sentences(
        [_deeds(timeline, names, team, first, last), _credit(timeline, names, team, first, last)]
    )
    return Swing(int(timeline.t_s[first]), int(timeline.t_s[last]), team, before, after, cause)


def _deeds(timeline: Timeline, names: MatchNames, team: int, first: int, last: int) -> str:
    words, other = names.words, 1 - team
    kills, gold = timeline.gained("kills", first, last), timeline.gained("gold", first, last)
    counted = ("towers", *GAMES[timeline.match.game].objectives)
    gains = {name: timeline.gained(name, first, last) for name in counted}
    taken = [[words.taken(name, gain[side]) for name, gain in gains.items() if gain[side] > 0] for side in (0, 1)]
    deeds = []
    if kills[team] >= max(kills[other], 1):
        victims = _victims(timeline, names, team, first, last)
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
        deeds.append(words("swing.gold", other=names.teams[other], gold=f"{round(gold[team] - gold[other], -2):,}"))
    own = words("swing.deeds" if deeds else "swing.quiet", team=names.teams[team], deeds=words.clauses(deeds))
    if not taken[other]:
        return own
    return words("swing.despite", deeds=own, other=names.teams[other], things=words.listed(taken[other]))


def _victims(timeline: Timeline, names: MatchNames, team: int, first: int, last: int) -> list[str]:
    return [
        names.units[event.victim]
        for event in timeline.match.events
        if event.team == team and event.victim in names.units
        if timeline.t_s[first] < event.t_ms / 1000 <= timeline.t_s[last]
    ]


def _credit(timeline: Timeline, names: MatchNames, team: int, first: int, last: int) -> str:
    """The largest part, and the next two unless they are slight beside it."""
    gains = {name: points * (1 - 2 * team) for name, points in timeline.change(first, last).items()}
    largest = sorted(gains, key=gains.__getitem__, reverse=True)[:3]
    parts = [
        names.words(
            "swing.part", group=names.words(f"groups.{name}").lower(), points=signed(gains[name], int(gains[name] < 1))
        )
        for name in largest
        if gains[name] >= gains[largest[0]] / 5
    ]
    return names.words("swing.credit", groups=names.words.listed(parts))

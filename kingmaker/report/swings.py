"""A match's biggest changes of fortune, and their causes in plain words."""

from typing import NamedTuple

import numpy as np

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.games import GAMES
from kingmaker.report.words import MatchNames, percents, signed

LONGEST = 4  # frames: two minutes, unless it spans a gap in the observations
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
    """The biggest ones that do not overlap, in time order. Of several, one is the winner's if it had any."""
    chance, winner = timeline.chance, timeline.match.winner
    ends = [row for row, t_s in enumerate(timeline.t_s) if not any(start < t_s < end for start, end in timeline.gaps)]
    spans = [
        (abs(chance[last] - chance[first]) - PRICE * min(last - first, LONGEST), first, last)
        for place, last in enumerate(ends)
        for first in ends[max(place - LONGEST, 0) : place]
        if last - first <= LONGEST or first == ends[place - 1]
        if abs(chance[last] - chance[first]) >= SMALLEST and percents(chance[last]) != percents(chance[first])
    ]
    ranked = [span[1:] for span in sorted(spans, reverse=True)]
    winners = [span for span in ranked if int(chance[span[1]] < chance[span[0]]) == winner and count > 1]
    chosen = _apart(ranked, count)
    if not set(chosen) & set(winners):
        chosen = _apart(winners[:1] + ranked, count)
    return [_swing(timeline, names, first, last) for first, last in sorted(chosen)]


def _apart(ranked: list[tuple[int, int]], count: int) -> list[tuple[int, int]]:
    chosen: list[tuple[int, int]] = []
    for first, last in ranked:
        if len(chosen) < count and all(last <= start or first >= end for start, end in chosen):
            chosen.append((first, last))
    return chosen


def _swing(timeline: Timeline, names: MatchNames, first: int, last: int) -> Swing:
    team = int(timeline.chance[last] < timeline.chance[first])
    before, after = (float(abs(team - timeline.chance[frame])) for frame in (first, last))
    start_s, end_s = int(timeline.t_s[first]), int(timeline.t_s[last])
    gap = [names.words("swing.gap")] * any(start_s <= start < end_s for start, _ in timeline.gaps)
    told = [_deeds(timeline, names, team, first, last), *gap, _credit(timeline, names, team, first, last)]
    return Swing(start_s, end_s, team, before, after, names.words.sentences(told))


def _deeds(timeline: Timeline, names: MatchNames, team: int, first: int, last: int) -> str:
    words, other = names.words, 1 - team
    kills, gold = timeline.gained("kills", first, last), timeline.gained("gold", first, last)
    counted = ("towers", *GAMES[timeline.match.game].objectives)
    gains = {name: timeline.gained(name, first, last) for name in counted}
    taken = [[words.taken(name, gain[side]) for name, gain in gains.items() if gain[side] > 0] for side in (0, 1)]
    deeds = []
    if np.isnan(timeline.arrays.sides("kills")[:, last]).any():  # a lead alone gives no score
        deeds += [words("swing.net_kills", count=kills[team])] * (kills[team] > 0)
    elif kills[team] >= max(kills[other], 1):
        victims = _victims(timeline, names, team, first, last)
        if not kills[other] and len(set(victims)) == kills[team] <= 3:
            key = "swing.killed" if len(victims) > 1 else "swing.picked"
            deeds.append(words(key, heroes=words.listed(victims), won=len(victims)))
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
    """Whole points that add up to the change as it is shown: the largest parts, and the rest."""
    words, change = names.words, timeline.change(first, last)
    total = percents(timeline.chance[last])[team] - percents(timeline.chance[first])[team]
    largest = sorted(change, key=lambda name: -abs(change[name]))[:3]
    running = np.cumsum([0, *(change[name] for name in largest)]) * total / sum(change.values())
    shares = np.diff([*running.round(), total]).tolist()
    groups = [*(words(f"groups.{name}").lower() for name in largest), words("swing.rest")]
    parts = [f"{group} {signed(points)}" for group, points in zip(groups, shares, strict=True) if points]
    return words("swing.credit", count=total, groups=words.phrases["comma"].join(parts))

"""A match checked against itself, where its source states a thing twice: in its summary, and in its log.

The log's last moment is the reliable witness of who won and when. The summary is the reliable count.
"""

from collections import Counter
from operator import attrgetter

from msgspec.structs import replace

from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import TEAM_SIZES, Match

_TIME = attrgetter("t_ms")
_ROUNDING_MS = 2000
_AFTERMATH_MS = 10_000  # a log runs on while the last building crumbles
_GOLD_DRIFT = 0.02  # a team's total and its players' are taken moments apart
SILENCE_MS = 120_000  # longer than any source leaves between observations


def reconciled(match: Match) -> Match:
    """With `repairs` naming whatever the two disagreed on."""
    match = replace(match)
    if match.ending:
        match.finished = True
        if match.ending.winner not in (None, match.winner):
            match.winner, match.repairs = match.ending.winner, (*match.repairs, "winner")
    if match.finished:
        _settle_length(match)
    if match.finished and match.recorded_ms is None and match.logged:
        _settle_counts(match)
    if "gold" in match.totals:
        _settle_gold(match)
    match.repairs = tuple(sorted(set(match.repairs)))
    return match


def event_counts(match: Match) -> Counter[tuple[str | None, int | None]]:
    """By the name of the total that they add to, and the team."""
    counts = Counter(map(attrgetter("kind", "name", "team"), match.events))
    totals: Counter[tuple[str | None, int | None]] = Counter()
    for (kind, name, team), count in counts.items():
        totals[_total_of(kind, name), team] += count
    return totals


def _total_of(kind: str, name: str | None) -> str | None:
    return name if kind == "objective" else f"{kind}s"


def box_score_total(match: Match, name: str) -> tuple[int, int] | None:
    totals, known = [0.0, 0.0], 0
    for player in match.players:
        if (amount := getattr(player, name)) is not None:
            totals[player.team] += amount
            known += 1
    return (int(totals[0]), int(totals[1])) if known == 2 * TEAM_SIZES.get(match.mode, -1) else None


def _settle_length(match: Match) -> None:
    """A summary can include pauses, or the minutes after the end. Play that was logged after it shows it too short."""
    stated, logged = match.duration_ms, match.ending.t_ms if match.ending else None
    if stated is None:
        match.duration_ms = logged
    elif logged is None:
        last = max([*map(_TIME, match.events), int(match.ticks["t_ms"][-1]) if match.ticks else 0])
        if last > stated + SILENCE_MS:
            match.duration_ms = last
    elif logged < stated - _ROUNDING_MS or (logged > stated + _AFTERMATH_MS and 2 * _last_ms(match) > stated + logged):
        match.duration_ms = logged
    if stated is not None and match.duration_ms != stated:
        match.repairs = (*match.repairs, "length")
    if match.duration_ms is not None:
        match.series = [each.before(match.duration_ms) for each in match.series]
        match.events = [event for event in match.events if event.t_ms <= match.duration_ms + _AFTERMATH_MS]


def _settle_gold(match: Match) -> None:
    earned = box_score_total(match, "gold") or (0, 0)
    pairs = zip(match.totals["gold"], earned, strict=True)
    if all(earned) and any(abs(stated - own) > _GOLD_DRIFT * own for stated, own in pairs):
        match.totals, match.repairs = match.totals | {"gold": earned}, (*match.repairs, "gold")


def _last_ms(match: Match) -> int:
    return max([match.observed_ms, *map(_TIME, match.events)])


def _settle_counts(match: Match) -> None:
    """A log that lacks much of what the summary counts would give wrong running totals, so those become unknown."""
    counts = event_counts(match)
    stated = ({"kills": kills} if (kills := box_score_total(match, "kills")) else {}) | match.totals
    lacking = set()
    for name in stated.keys() & match.logged:
        logged = counts[name, 0], counts[name, 1]
        if logged != stated[name]:
            missing = sum(max(total - count, 0) for total, count in zip(stated[name], logged, strict=True))
            if not (any(logged) or counts[name, None]) or (
                name in match.totals and missing > max(sum(stated[name]) / 4, 2)
            ):
                lacking.add(name)
            else:
                match.repairs = (*match.repairs, name)
    if match.series and not match.ending and _last_ms(match) < (match.duration_ms or 0) - SILENCE_MS:
        match.recorded_ms, match.repairs = _last_ms(match), (*match.repairs, "short_log")
    elif lacking:
        match.repairs += tuple(f"{name}_log" for name in lacking)
        lacking |= {"hero_kills", "hero_deaths"} if "kills" in lacking else set()
        lacking |= {name for name in GAMES[match.game].varieties if name.rpartition("_")[2] in lacking}
        match.logged = tuple(name for name in match.logged if name not in lacking)
        match.events = [event for event in match.events if _total_of(event.kind, event.name) not in lacking]

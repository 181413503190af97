"""What every match must satisfy before a table is made from it, whichever reader it came from."""

from operator import attrgetter

from kingmaker.pipelines.base import limits
from kingmaker.pipelines.base.errors import Rejected
from kingmaker.pipelines.match.model import TEAM_SIZES, Match

REMAKE_MS = 5 * 60_000


def checked(match: Match) -> Match:
    """The match with its events in order, or `Rejected`."""
    if match.mode not in TEAM_SIZES:
        raise Rejected("unsupported_mode", f"the mode is {match.mode!r}; the models fit {', '.join(TEAM_SIZES)}")
    players = match.players
    red = sum(player.team for player in players)
    if not (players or match.series) or max(red, len(players) - red) > TEAM_SIZES[match.mode]:
        raise Rejected("bad_line_up", f"{len(players) - red} blue and {red} red heroes are no {match.mode} line-up")
    if len({player.unit for player in players}) < len(players) or any(min(p.unit, p.hero) < 0 for p in players):
        raise Rejected("bad_line_up", "each player needs a unit of its own and a hero id, both 0 or more")
    match.events.sort(key=attrgetter("t_ms"))
    times = [match.duration_ms or 0, *(event.t_ms for event in match.events[:1] + match.events[-1:])]
    if max(map(abs, times)) > limits.MATCH_MS:
        raise Rejected("over_limit", f"the match is over {limits.MATCH_MS // 3_600_000} hours long; check its clock")
    if match.finished and match.mode == "5v5" and match.duration_ms is not None and match.duration_ms < REMAKE_MS:
        raise Rejected("remake", f"it ended after {match.duration_ms // 1000} s, under five minutes; nothing to do")
    if times[0] < 0:
        raise Rejected("bad_document", "the match's length is negative; check its clock")
    return match

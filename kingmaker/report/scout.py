"""The scouting page: a team's habits, and the reports of its last games."""

from collections.abc import Sequence

from kingmaker.analysis.scouting import CLEAR_LEAD, RECENT, Average, Scouting, Wins
from kingmaker.api.lake_matches import Team
from kingmaker.api.output import Output
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import Match
from kingmaker.pipelines.tables.matches import played_on
from kingmaker.report.overview import Context
from kingmaker.report.words import MatchNames, Words
from kingmaker.report.writer import Reporter, index_of

FALSE_ALARMS = 0.05  # the share of pages on which chance alone would give any finding


def write_scouting(matches: Sequence[Match], team: Team, out: Output, reporter: Reporter) -> int:
    """Returns how many matches it rests on: those with a winner."""
    if len(games := sorted({match.game for match in matches})) > 1:
        raise KingmakerError(f"{team.name} plays several games; choose one with --game: {', '.join(games)}")
    matches = [match for match in matches if match.winner is not None and match.mode == matches[-1].mode]
    if not matches:
        raise KingmakerError(f"none of these matches of {team.name} has a result")
    words, game = reporter.words, matches[0].game
    joint = reporter.model("joint", game, matches[0].mode)
    scouting = Scouting(matches, [team.side_in(match) for match in matches], joint)
    sections = _sections(scouting, words, game)
    figures = [figure for rows in sections.values() for _, figure in rows]
    told = list(map(reporter.tell, matches[::-1][:RECENT]))
    context: Context = {
        "team": team.name,
        "game": game,
        "count": len(matches),
        "days": [day for match in matches if (day := played_on(match))],
        "results": [each.won for each in scouting.games[-RECENT:]],
        "starter": joint.is_starter and bool(scouting.timed),
        "timed": len(scouting.timed),
        "trained_on": sum(match.match_id in joint.trained_on for match in matches),
        "sections": sections,
        "level": FALSE_ALARMS / len(figures),  # Bonferroni's, since a reader's eye goes to the most extreme
        "heroes": scouting.heroes(),
        "hero_name": MatchNames(matches[-1], words, matches).hero,
    }
    out.write_bytes(reporter.page(told, index_of(told), "#", "scout", **context))
    return len(matches)


def _sections(scouting: Scouting, words: Words, game: str) -> dict[str, list[tuple[str, Wins | Average]]]:
    """Each figure with its label. What the matches do not allow is left out."""
    blue, red = words.sides(game)
    values = {"blue": blue, "red": red, "recent": RECENT, "minutes": round(GAMES[game].typical_s / 60)}
    values |= {"high": round(100 * CLEAR_LEAD), "low": round(100 * (1 - CLEAR_LEAD))}
    sections: dict[str, list[tuple[str, Wins | Average]]] = {
        "form": [(words(f"scout.{name}", **values), wins) for name, wins in scouting.form().items()],
        "leads": [(words(f"scout.{name}", **values), wins) for name, wins in scouting.leads().items()],
        "phases": [
            (words("scout.phase" if end else "scout.last_phase", start=start, end=end), gain)
            for (start, end), gain in scouting.phases().items()
        ],
        "points": [(words.position(game, name), each) for name, each in scouting.points_by_position().items()],
        "gold": [(words.position(game, name), each) for name, each in scouting.gold_by_position().items()],
    }
    return {name: own for name, rows in sections.items() if (own := [row for row in rows if row[1].games])}

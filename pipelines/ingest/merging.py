"""A match known from two sources: the richer record, with what it lacks taken from the other."""

from typing import Any

from msgspec.structs import asdict, replace

from kingmaker.pipelines.match.model import Match


def merged(richer: Match, poorer: Match) -> Match:
    # Ticks name units in several columns, so whichever record has them keeps its numbering.
    if richer.ticks is None and poorer.ticks is not None:
        richer = _renumbered(richer, like=poorer)
    else:
        poorer = _renumbered(poorer, like=richer)
    others = {player.unit: player for player in poorer.players}
    match = _filled(richer, poorer, ("started_at", "patch", "league", "ticks"))
    match.players = [_filled(each, others.get(each.unit, each), each.__struct_fields__) for each in richer.players]
    match.team_names = richer.team_names if any(richer.team_names) else poorer.team_names
    match.draft = richer.draft or poorer.draft
    match.totals = poorer.totals | richer.totals
    match.series = richer.series or poorer.series
    if not richer.logged and not richer.events:
        match.events, match.logged = poorer.events, poorer.logged
    if richer.depth == "line_up" and not poorer.finished:
        match.recorded_ms = poorer.duration_ms
    return match


def _filled(first: Any, second: Any, names: tuple[str, ...]) -> Any:
    values = asdict(first)
    return replace(first, **{name: getattr(second, name) for name in names if values[name] is None})


def _renumbered(match: Match, like: Match) -> Match:
    known = {(player.team, player.hero): player.unit for player in like.players}
    highest = max(*known.values(), int(like.ticks["unit"].max()) if like.ticks else 0)
    units: dict[Any, Any] = {
        player.unit: known.pop((player.team, player.hero), highest + place)
        for place, player in enumerate(match.players, 1)
    }
    return replace(
        match,
        players=[replace(player, unit=units[player.unit]) for player in match.players],
        series=[
            replace(each, units=each.units and tuple(units.get(u, -1) for u in each.units)) for each in match.series
        ],
        events=[replace(each, killer=units.get(each.killer), victim=units.get(each.victim)) for each in match.events],
    )

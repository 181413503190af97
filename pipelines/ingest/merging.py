"""A match known from two sources: the richer record, with what it lacks taken from the other."""

from typing import Any

from msgspec.structs import replace

from kingmaker.pipelines.match.model import Match


def merged(richer: Match, poorer: Match) -> Match:
    # Ticks name units in several columns, so whichever record has them keeps its numbering.
    if richer.ticks is None and poorer.ticks is not None:
        richer = _renumbered(richer, like=poorer)
    else:
        poorer = _renumbered(poorer, like=richer)
    others = {player.unit: player for player in poorer.players}
    match = _filled(richer, poorer, ("started_at", "patch", "league", "series_id", "series_game", "winner", "ticks"))
    match.players = [_filled(each, others.get(each.unit, each), each.__struct_fields__) for each in richer.players]
    match.team_names = richer.team_names if any(richer.team_names) else poorer.team_names
    match.team_ids = richer.team_ids if any(richer.team_ids) else poorer.team_ids
    match.draft = richer.draft or poorer.draft
    match.totals = poorer.totals | richer.totals
    disputed = poorer.winner not in (None, match.winner)
    match.repairs = tuple(sorted({*richer.repairs, *poorer.repairs, *["winner"] * disputed}))
    if not richer.logged and not richer.events:
        match.events, match.logged = poorer.events, poorer.logged
    if poorer.finished and not (richer.finished and richer.duration_ms is not None):
        match.finished, match.duration_ms = True, poorer.duration_ms
    observed = [each for each in (richer, poorer) if each.depth != "line_up"]
    reached = [each.recorded_ms if each.finished else each.duration_ms or 0 for each in observed]
    if match.finished and reached and (richer.depth == "line_up" or not richer.finished or richer.recorded_ms):
        match.recorded_ms = None if None in reached else max(each or 0 for each in reached)
    if match.recorded_ms is not None and match.duration_ms is not None and match.recorded_ms >= match.duration_ms:
        match.recorded_ms = None
    longer, shorter = sorted((richer, poorer), key=lambda each: -each.observed_ms)
    held = {name.removesuffix("_lead") for each in longer.series for name in each.values}
    added = [
        replace(
            each, values={name: rows for name, rows in each.values.items() if name.removesuffix("_lead") not in held}
        )
        for each in shorter.series
    ]
    end_ms = match.duration_ms if match.finished else None
    match.series = [each.before(end_ms) for each in (*longer.series, *added) if each.values]
    return match


def _filled(first: Any, second: Any, names: tuple[str, ...]) -> Any:
    return replace(first, **{name: getattr(second, name) for name in names if getattr(first, name) is None})


def _renumbered(match: Match, like: Match) -> Match:
    known = {(player.team, player.hero): player.unit for player in like.players}
    highest = max([*known.values(), int(like.ticks["unit"].max()) if like.ticks else 0])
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
        events=[
            replace(
                each,
                killer=units.get(each.killer),
                victim=units.get(each.victim),
                assists=each.assists and tuple(units.get(unit, -1) for unit in each.assists),
            )
            for each in match.events
        ],
    )

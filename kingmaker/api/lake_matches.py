"""Whole matches from a lake, chosen by id, team or date."""

import difflib
import os
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.grouping import grouped
from kingmaker.pipelines.games import game_named
from kingmaker.pipelines.games.game import plain
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.match.model import SIDES, Match


class Team(NamedTuple):
    """A team keeps its id when it is renamed, and its name when a source gives no id."""

    name: str  # its latest
    names: frozenset[str]
    ids: frozenset[str]

    def side_in(self, match: Match) -> int:
        by_id = [own in self.ids for own in match.team_ids]
        return (by_id if any(by_id) else [own in self.names for own in match.team_names]).index(True)


def lake_matches(
    data: str | os.PathLike[str],
    game: str | None = None,
    ids: Sequence[str] = (),
    team: str | None = None,
    since: date | None = None,
    until: date | None = None,
    last: int | None = None,
) -> tuple[list[Match], Team | None]:
    """At least one match, oldest first; and the team, if one was named."""
    if last is not None and last < 1:
        raise KingmakerError(f"--last must be 1 or more, not {last}")
    lake = Lake(data)
    rows = lake.dataset("matches", **({"game": game_named(game).name} if game else {})).to_table()
    rows = rows.take(pc.array_sort_indices(rows["date"].fill_null(date.min)))
    if missing := sorted(set(ids).difference(rows["match_id"].to_pylist())):
        raise KingmakerError(f"{os.fspath(data)} has no {f'{game} ' if game else ''}match {', '.join(missing[:5])}")
    found = team_named(team, rows) if team is not None else None
    if found:
        names, own = (pa.array(list(each), pa.string()) for each in (found.names, found.ids))
        blue, red = (pc.field(f"{side}_team").isin(names) | pc.field(f"{side}_team_id").isin(own) for side in SIDES)
        rows = rows.filter(blue | red)
    rows = rows.filter(pc.field("match_id").isin(list(ids))) if ids else rows
    rows = rows.filter(pc.field("date") >= since) if since else rows
    rows = rows.filter(pc.field("date") <= until) if until else rows
    if not len(rows):
        raise KingmakerError(f"{os.fspath(data)} has no match in this selection; `kingmaker lake` says what it holds")
    if last and last < len(rows):  # only the matches themselves know their order within a day
        first_day = rows["date"][-last].as_py()
        rows = rows.filter(pc.field("date") >= first_day) if first_day else rows[-last:]
    by_game = grouped(rows.select(["game", "match_id"]).to_pylist(), lambda row: row["game"])
    matches = [match for name, own in by_game.items() for match in lake.matches(name, [r["match_id"] for r in own])]
    return sorted(matches, key=lambda match: (match.started_at or 0, match.match_id))[-(last or 0) :], found


def team_named(text: str, matches: pa.Table) -> Team:
    """By its id, by a name in any case or spacing, or by a part of a name that only one team has."""
    rows = matches.select([f"{side}_team{end}" for side in SIDES for end in ("", "_id")]).to_pylist()
    seen = [(row[f"{side}_team"] or "", row[f"{side}_team_id"]) for row in rows for side in SIDES]
    known, key = set(seen), plain(text)
    exact = {(name, own) for name, own in known if text in (own, name or None) or (key and plain(name) == key)}
    hits = exact or {(name, own) for name, own in known if key and key in plain(name)}
    if not hits or (not exact and min(len(set(each) - {None}) or 2 for each in zip(*hits, strict=True)) > 1):
        names = sorted({name for name, _ in hits or known if name})
        near = names[:8] if hits else difflib.get_close_matches(text, names, 3, 0.4)
        hint = f"did you mean {' or '.join(near)}?" if near else f"it has {len(names):,} named teams"
        raise KingmakerError(f"the lake has no one team called {text!r}; {hint}")
    ids = frozenset(own for _, own in hits if own)
    own_names = [name for name, own in seen if name and (own in ids or (name, own) in hits)]
    return Team(own_names[-1] if own_names else text, frozenset(own_names), ids)

"""The lines that a rating is trained or scored on, from a lake or a scoreboard."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.ingest.scoreboards.reader import read_scoreboard
from kingmaker.pipelines.match.box_scores import INDICATORS, groups, numbers, stat_lines, usable
from kingmaker.pipelines.match.model import TEAM_SIZES, Array
from kingmaker.training.engine.task import Request


class Labelled(NamedTuple):
    lines: pa.Table  # unrated ones too, since they are their team-mates' context
    keys: Array  # of each line's match: its id or, in a scoreboard, a digest of its numbers
    rated: Array  # bool: the line is whole and has the source's rating
    notes: list[str]  # a scoreboard's rows and values that are left out

    @property
    def ratings(self) -> Array:
        return numbers(self.lines, ["rating"])[:, 0]

    def of(self, keys: Collection[str]) -> "Labelled":
        """Only these matches."""
        wanted = pc.is_in(pa.array(self.keys, pa.string()), pa.array(keys, pa.string())).to_numpy(zero_copy_only=False)
        return Labelled(self.lines.filter(wanted), self.keys[wanted], self.rated[wanted], self.notes)

    def rated_keys(self) -> frozenset[str]:
        return frozenset(self.keys[self.rated].tolist())


def lines_of(request: Request, match_ids: Collection[str] | None = None) -> Labelled:
    """Of the given matches of a lake, or of all that are selected, or of a whole scoreboard."""
    if request.is_file:
        return _scoreboard(request)
    matches = request.matches
    if match_ids is not None:
        matches = matches.filter(pc.field("match_id").isin(pa.array(match_ids, pa.string())))
    players = request.lake.dataset("players", game=request.game)
    lines = stat_lines(players.to_table(filter=pc.field("match_id").isin(matches["match_id"])), matches)
    lines = lines.sort_by("match_id")  # so that a seed gives one model, however the lake's files are cut
    return Labelled(lines, lines["match_id"].to_numpy(), _rated(lines), [])


def labelled(request: Request, match_ids: Collection[str] | None = None) -> Labelled:
    """The same, with at least one rated line."""
    data = lines_of(request, match_ids)
    if data.rated.any():
        return data
    if request.is_file:
        raise KingmakerError(f"{request.data} has no row with both a rating (评分) and all seven indicators")
    chosen = "the selected" if match_ids is None else f"these {len(match_ids):,}"
    raise KingmakerError(
        f"none of {chosen} {request.game} matches has in-game ratings beside whole box scores, so there is nothing "
        "to fit or score a rating on; `kingmaker rate --model published` needs no training"
    )


def _scoreboard(request: Request) -> Labelled:
    selection = request.selection
    if selection.patch or selection.since or selection.until:
        raise KingmakerError(f"--patch, --since and --until select a lake's matches, but {request.data} is a file")
    if request.mode not in TEAM_SIZES:
        raise KingmakerError(f"there is no mode {request.mode!r}; the modes are {', '.join(TEAM_SIZES)}")
    board = read_scoreboard(request.data, HeroNames(request.game, request.hero_list))
    lines, rated = board.lines, _rated(board.lines)
    problems = lines["problem"].to_pylist()
    notes = [f"{board.places[row]} is left out: {problems[row] or 'no rating'}" for row in np.flatnonzero(~rated)]
    notes += [f"{fault}, so it is not used" for fault in board.ignored]
    return Labelled(lines, _keys(lines, 2 * TEAM_SIZES[request.mode]), rated, notes)


def _rated(lines: pa.Table) -> Array:
    return usable(lines) & lines["rating"].is_valid().to_numpy()


def _keys(lines: pa.Table, most_players: int) -> Array:
    """The same in any file that holds the same match. Rows that are not grouped into matches stand alone."""
    match = groups(lines)[0]
    match = np.where(np.bincount(match)[match] <= most_players, match, len(lines) + np.arange(len(lines)))
    rows: dict[int, list[bytes]] = {}
    for group, line in zip(match.tolist(), numbers(lines, (*INDICATORS, "rating")).round(6), strict=True):
        rows.setdefault(group, []).append(line.tobytes())
    digests = {group: hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16] for group, each in rows.items()}
    return np.array([digests[group] for group in match.tolist()], object)

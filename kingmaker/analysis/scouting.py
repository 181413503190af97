"""A team's record and habits over its recent matches, each figure with its count and how far chance explains it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtr, stdtrit

from kingmaker.analysis.plays import added, can_value, plays
from kingmaker.analysis.timeline import Timeline, chances_before
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.match.model import SIDES, Match, Player
from kingmaker.pipelines.tables.matches import players_table
from kingmaker.training.joint.model import Joint

RECENT = 10
RECENT_DRAFTS = 40  # heroes go out of fashion sooner than a team's style changes
CLEAR_LEAD = 0.75
SHOWN = 5
_UNKNOWN_HERO = 10**6


class Wins(NamedTuple):
    """`p` is the chance of a count at least this far from the one expected."""

    won: int
    games: int
    expected: float
    p: float

    @classmethod
    def of(cls, results: Iterable[tuple[bool, float]]) -> "Wins":
        """From each game's result, and the chance that it was expected to have."""
        won, expected, spread = 0, 0.0, np.ones(1)
        for result, chance in results:
            won, expected, spread = won + result, expected + chance, np.convolve(spread, [1 - chance, chance])
        return cls(won, len(spread) - 1, expected, 2 * min(spread[: won + 1].sum(), spread[won:].sum(), 0.5))


class Average(NamedTuple):
    """`margin` is half of the 95% interval, and `p` the chance of a mean this far from 0."""

    mean: float
    games: int
    margin: float | None
    p: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Average":
        count, mean = len(values), float(np.mean(values)) if values else 0.0
        if count < 3 or not (error := float(np.std(values, ddof=1)) / count**0.5):
            return cls(mean, count, None, 1.0)
        return cls(mean, count, stdtrit(count - 1, 0.975) * error, 2 * stdtr(count - 1, -abs(mean) / error))


class Scouted(NamedTuple):
    match: Match
    side: int
    positions: dict[tuple[int, str], Player]  # by side and position

    @property
    def won(self) -> bool:
        return self.match.winner == self.side

    def own(self, blue: float) -> float:
        return abs(self.side - blue)


class Scouting:
    """`matches` are of one game and mode, have winners and come oldest first. `sides` has the team's side in each."""

    def __init__(self, matches: Sequence[Match], sides: Sequence[int], model: Joint) -> None:
        self.model, self._game = model, GAMES[matches[0].game]
        positions = iter(players_table(matches)["position"].to_pylist())
        self.games = [
            Scouted(match, side, {(player.team, name): player for player in match.players if (name := next(positions))})
            for match, side in zip(matches, sides, strict=True)
        ]
        # What the model has learnt of this team and its heroes came from these very results. So it is shown neither,
        # and says what an average team would make of the same leads.
        timed = [game for game in self.games if game.match.depth != "line_up" and not model.spec.line_ups_only]
        blind = Timeline.of_each([_anonymous(game.match) for game in timed], model) if timed else []
        self.timed = list(zip(timed, blind, strict=True))

    def form(self) -> dict[str, Wins]:
        """The whole record against an even one, and its parts against the whole."""
        games, typical_ms = self.games, 1000 * self._game.typical_s
        rate = sum(game.won for game in games) / len(games)
        lengths = [game for game in games if game.match.duration_ms]
        parts = {
            "recent": games[-RECENT:] * (len(games) > RECENT),
            **{name: [game for game in games if game.side == side] for side, name in enumerate(SIDES)},
            "short": [game for game in lengths if (game.match.duration_ms or 0) < typical_ms],
            "long": [game for game in lengths if (game.match.duration_ms or 0) >= typical_ms],
        }
        found = {"all": Wins.of((game.won, 0.5) for game in games)}
        found |= {name: Wins.of((game.won, rate) for game in own) for name, own in parts.items()}
        seen = self.model.trained_on | self.model.validated_on
        if not self.model.is_starter and (unseen := [game for game in games if game.match.match_id not in seen]):
            chances = zip(unseen, chances_before([game.match for game in unseen], self.model), strict=True)
            found["unseen"] = Wins.of((game.won, game.own(chance)) for game, chance in chances)
        return found

    def phases(self) -> dict[tuple[int, int | None], Average]:
        """The points gained between two minutes, in the games that reached the first. The result is 100 or 0."""
        step = 5 * max(round(self._game.typical_s / 1200), 1)
        found = {}
        for start, end in pairwise([*range(0, 4 * step, step), None]):
            gains = []
            for game, timeline in self.timed:
                first, last = np.searchsorted(timeline.t_s, [60 * (start or 0), 60 * end if end else np.inf])
                if first < len(timeline.t_s):
                    after = game.own(timeline.chance[last]) if last < len(timeline.t_s) else game.won
                    gains.append(100 * (after - game.own(timeline.chance[first])))
            found[start or 0, end] = Average.of(gains)
        return found

    def leads(self) -> dict[str, Wins]:
        """How games ended once clearly theirs, or clearly not, against the chance at the first such moment."""
        chances = [(game.won, abs(game.side - timeline.chance)) for game, timeline in self.timed]
        return {
            name: Wins.of((won, own[clear][0]) for won, own in chances if (clear := abs(way - own) >= CLEAR_LEAD).any())
            for way, name in enumerate(("ahead", "behind"))
        }

    def points_by_position(self) -> dict[str, Average]:
        """Win probability added, less the opposite number's: a position's own duties would otherwise rank it."""
        if not self.timed or not can_value(self.model):
            return {}
        games, timelines = zip(*self.timed, strict=True)
        totals = [added(own) for own in plays(timelines)]
        return self._duels(games, lambda number, player: totals[number].get(player.unit, 0))

    def gold_by_position(self) -> dict[str, Average]:
        """Final gold, less the opposite number's."""
        return self._duels(self.games, lambda _, player: player.gold or None)

    def _duels(self, games: Sequence[Scouted], score: Callable[[int, Player], float | None]) -> dict[str, Average]:
        leads: dict[str, list[float]] = {name: [] for name in self._game.positions}
        for (number, game), name in product(enumerate(games), leads):
            players = (game.positions.get((side, name)) for side in (game.side, 1 - game.side))
            own, other = (score(number, player) if player else None for player in players)
            if own is not None and other is not None:
                leads[name].append(own - other)
        return {name: Average.of(values) for name, values in leads.items()}

    def heroes(self) -> dict[str, tuple[int, list[tuple[int, int, int]]]]:
        """By position, then for first picks and bans: how many games were counted, and each hero's games and wins."""
        lists: dict[str, list[tuple[Scouted, list[int]]]] = {name: [] for name in self._game.positions}
        for game in self.games[-RECENT_DRAFTS:]:
            own = {name: [player.hero] for (side, name), player in game.positions.items() if side == game.side}
            own = own or {"picks": [player.hero for player in game.match.players if player.team == game.side]}
            for name, ours, picked in (("first_picks", True, True), ("bans", True, False), ("banned", False, False)):
                chosen = [d.hero for d in game.match.draft if (d.team == game.side, d.picked) == (ours, picked)]
                own[name] = chosen[: 1 if picked else None]
            for name, heroes in own.items():
                lists.setdefault(name, []).extend([(game, heroes)] * bool(heroes))
        return {name: (len(own), _commonest(own)) for name, own in lists.items() if own}


def _commonest(games: list[tuple[Scouted, list[int]]]) -> list[tuple[int, int, int]]:
    counts = Counter(hero for _, heroes in reversed(games) for hero in heroes)
    wins = Counter(hero for game, heroes in games if game.won for hero in heroes)
    return [(hero, count, wins[hero]) for hero, count in counts.most_common(SHOWN)]


def _anonymous(match: Match) -> Match:
    players = [replace(player, hero=_UNKNOWN_HERO + seat) for seat, player in enumerate(match.players)]
    return replace(match, players=players, team_names=(None, None), team_ids=(None, None))

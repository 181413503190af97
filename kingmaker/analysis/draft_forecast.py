"""The next pick or ban: a conditional logit over the open heroes, fitted to the drafts just before."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kingmaker.analysis.draft_habits import COUNTED, Drafted, DraftHabits, softmax
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.match.model import Array, Match
from kingmaker.pipelines.tables.matches import players_table

FITTED_ON, WARM_UP = 400, 800  # drafts: the latest, which the weights are fitted to, and those counted before them
REFIT_EVERY = 250
HELD_OUT = 0.3
STAGES = (5, 20, 23, 27)  # slots at which new weights begin: the later bans, and the first, next and last picks
PRIOR = 10.0  # precision of each weight
_CLOSED = -12.0  # log-odds; a source's own record sometimes breaks the rules


class Choices(NamedTuple):
    features: Array  # [steps, heroes, features]
    open: Array  # [steps, heroes]
    heroes: Array  # [steps]
    stages: Array  # [steps]

    def chances(self, weights: Array) -> Array:
        """[steps, heroes], from `weights` for each stage."""
        return softmax((self.features @ weights[self.stages][:, :, None])[..., 0] + _CLOSED * ~self.open)


def fitted(seen: Sequence[Choices], columns: Sequence[int] | slice = slice(None)) -> Array:
    """[stages, features], by Newton's method. Only `columns` get a weight."""
    weights = np.zeros((len(STAGES) + 1, seen[0].features.shape[2]), np.float32)
    for stage in range(len(weights)):
        parts = [[part[each.stages == stage] for part in each[:3]] for each in seen]
        features, is_open, heroes = (np.concatenate(each) for each in zip(*parts, strict=True))
        features = np.ascontiguousarray(features[..., columns])
        flat, own = features.reshape(-1, features.shape[2]), np.zeros(features.shape[2], np.float32)
        for _ in range(8 if len(heroes) else 0):
            chances = softmax(features @ own + np.float32(_CLOSED) * ~is_open)
            mean = (chances[:, None] @ features)[:, 0]
            gradient = (features[np.arange(len(heroes)), heroes] - mean).sum(0) - PRIOR * own
            curvature = (flat * chances.reshape(-1, 1)).T @ flat - mean.T @ mean + PRIOR * np.eye(len(own))
            step = np.linalg.solve(curvature, gradient)
            own += step / max(1, 2 * np.sqrt(abs(step @ gradient) / len(heroes)))  # a far step would overshoot
        weights[stage, columns] = own
    return weights


class History:
    """A lake's drafts whose order is known, oldest first."""

    def __init__(self, data: str, selection: Selection, last: int | None = None) -> None:
        lake = Lake(data)
        rows = lake.select(selection).sort_by("date")
        self.game, ids = rows["game"][0].as_py(), rows.filter(rows["blue_bans"].is_valid())["match_id"].to_pylist()
        ordered = (
            match for match in lake.matches(self.game, ids[-(last or 0) :]) if any(d.picked for d in match.draft)
        )
        self.matches = sorted(ordered, key=lambda match: (match.started_at or 0, match.series_game or 0))
        if len(self.matches) < 10:
            raise KingmakerError(
                f"{data} has {len(self.matches)} {self.game} matches with their picks and bans in order, and ten are "
                "needed; KPL and OpenDota record the order, and Riot does not"
            )
        played = {player.hero for match in self.matches for player in match.players}
        self.heroes = sorted(played | {each.hero for match in self.matches for each in match.draft})
        self.rows = {hero: row for row, hero in enumerate(self.heroes)}
        self.habits = DraftHabits(len(self.heroes))

    def choices(self, draft: Drafted) -> Choices:
        stages = np.digitize(draft.slots, STAGES)
        return Choices(self.habits.features(draft), self.habits.open(draft), draft.heroes, stages)

    def replay(self, first: int) -> Iterator[Choices]:
        """Counts every draft in turn. From the `first` on, it gives each as it looked before it was counted."""
        names = list(GAMES[self.game].positions)
        positions = iter(players_table(self.matches)["position"].to_pylist())
        series: dict[str | None, list[Match]] = {}
        for number, match in enumerate(self.matches):
            earlier = series.setdefault(match.series_id, []) if match.series_id else []
            draft = self._drafted(match, earlier)
            if number >= first:
                yield self.choices(draft)
            self.habits.add(
                draft, [(self.rows[p.hero], names.index(at)) for p in match.players if (at := next(positions))]
            )
            earlier.append(match)

    def _drafted(self, match: Match, earlier: list[Match]) -> Drafted:
        teams, used = team_keys(match), np.zeros((2, len(self.heroes)), np.float32)
        for game in earlier:
            for player in game.players:
                used[int(team_keys(game)[player.team] != teams[0]), self.rows[player.hero]] = 1
        sides, picks, heroes = np.array([(each.team, each.picked, self.rows[each.hero]) for each in match.draft]).T
        return Drafted(sides, picks, heroes, teams, used)


def team_keys(match: Match) -> list[str | None]:
    return [own or name for own, name in zip(match.team_ids, match.team_names, strict=True)]


def evaluate_drafts(history: History) -> dict[str, Any]:
    """Each of the latest drafts is forecast from those before it alone."""
    count = len(history.matches)
    cut = round((1 - HELD_OUT) * count)
    first = max(cut - FITTED_ON, 0)
    seen: deque[Choices] = deque(maxlen=FITTED_ON)
    scores: dict[str, list[Array]] = {}
    for number, choices in enumerate(history.replay(first), first):
        if number >= cut:
            if (number - cut) % REFIT_EVERY == 0:
                weights = {"model": fitted(seen), "slot_team_and_lane": fitted(seen, COUNTED)}
            forecasts = {name: choices.chances(own) for name, own in weights.items()}
            forecasts["popularity"] = softmax(history.habits.popularity + _CLOSED * ~choices.open)
            for name, chances in forecasts.items():
                own = chances[np.arange(len(chances)), choices.heroes]
                scores.setdefault(name, []).append(np.stack([own, (chances >= own[:, None]).sum(1)]))
        seen.append(choices)
    figures = {
        name: {"top_1": np.mean(rank <= 1), "top_5": np.mean(rank <= 5), "log_loss": -np.mean(np.log(own))}
        for name, parts in scores.items()
        for own, rank in [np.hstack(parts)]
    }
    sizes = {"matches": count - cut, "choices": sum(part.shape[1] for part in scores["model"])}
    return {"game": history.game, **sizes, **figures.pop("model"), "baselines": figures}

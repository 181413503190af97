"""The next pick or ban: a conditional logit over the open heroes, fitted to the drafts just before."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kingmaker.analysis.draft_habits import COUNTED, Drafted, DraftHabits, softmax
from kingmaker.api.lake_matches import team_named
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games import GAMES
from kingmaker.pipelines.lake.lake import Lake
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.pipelines.match.model import SIDES, Array, Match
from kingmaker.pipelines.tables.matches import players_table

FITTED_ON, WARM_UP = 400, 800  # drafts: the latest, which the weights are fitted to, and those counted before them
REFIT_EVERY = 250
ORDER_FROM = 30  # drafts: the order of turns changes with the rules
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
        self._lake = lake = Lake(data)
        rows = lake.select(selection).sort_by("date")
        self.game, ids = rows["game"][0].as_py(), rows.filter(rows["blue_bans"].is_valid())["match_id"].to_pylist()
        latest = lake.matches(self.game, ids[-(last or 0) :])
        ordered = (match for match in latest if any(each.picked for each in match.draft))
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

    def key_of(self, text: str) -> str | None:
        """What a team's habits are counted under, from its id, its name or a part of it."""
        team = team_named(text, self._lake.dataset("matches", game=self.game).to_table())
        keys = (key for match in reversed(self.matches) for key in _team_keys(match))
        return next((key for key in keys if key in team.ids or key in team.names), None)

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
            seated = [(self.rows[p.hero], names.index(at)) for p in match.players if (at := next(positions))]
            self.habits.add(draft, seated)
            earlier.append(match)

    def _drafted(self, match: Match, earlier: list[Match]) -> Drafted:
        teams, used = _team_keys(match), np.zeros((2, len(self.heroes)), np.float32)
        for game in earlier:
            for player in game.players:
                used[int(_team_keys(game)[player.team] != teams[0]), self.rows[player.hero]] = 1
        sides, picks, heroes = np.array([(each.team, each.picked, self.rows[each.hero]) for each in match.draft]).T
        return Drafted(sides, picks, heroes, teams, used)


def _team_keys(match: Match) -> list[str | None]:
    return [own or name for own, name in zip(match.team_ids, match.team_names, strict=True)]


class Turn(NamedTuple):
    side: int
    kind: str  # pick or ban
    chances: list[tuple[int, float]]  # of each open hero, the likeliest first


def next_turns(
    history: History,
    picked: Sequence[Sequence[int]],
    banned: Sequence[int],
    used: Sequence[Sequence[int]],
    teams: Sequence[str | None],
    first: str,
) -> list[Turn]:
    """Each side's next pick and next ban, in the order in which they come. `first` is the side that picks first."""
    keys = [history.key_of(team) if team else None for team in teams]
    weights = fitted(list(history.replay(max(len(history.matches) - FITTED_ON, 0))))
    order = [(side ^ SIDES.index(first), picks) for side, picks in _usual_order(history)]
    bans, picks = iter(banned), [iter(own) for own in picked]
    made = [next(picks[side] if is_pick else bans, None) for side, is_pick in order]
    # Bans that were not given, though later picks were, are taken as made.
    last_pick = max((step for step, hero in enumerate(made) if hero is not None and order[step][1]), default=0)
    pending = [step for step, hero in enumerate(made) if hero is None and (order[step][1] or step >= last_pick)]
    heroes, numbers = np.array(history.heroes), np.array([history.rows.get(-1 if h is None else h, -1) for h in made])
    earlier = np.array([np.isin(heroes, own) for own in used], np.float32)
    sides, kinds = np.array(order, int).T
    choices = history.choices(Drafted(sides, kinds, numbers, keys, earlier))
    is_open = ~np.isin(heroes, [*picked[0], *picked[1], *banned]) & (earlier[sides] * kinds[:, None] == 0)
    chances = choices._replace(open=is_open).chances(weights)
    steps = sorted({order[step]: step for step in reversed(pending)}.values())
    turns = []
    for step in steps:
        rows = [row for row in np.argsort(-chances[step]) if is_open[step, row]]
        likeliest = zip(heroes[rows].tolist(), chances[step, rows].tolist(), strict=True)
        turns.append(Turn(order[step][0], "pick" if order[step][1] else "ban", list(likeliest)))
    return turns


def _usual_order(history: History) -> tuple[tuple[int, bool], ...]:
    """With side 0 as the one that picks first."""
    orders = Counter(
        tuple((each.team ^ first, each.picked) for each in match.draft)
        for match in history.matches[-ORDER_FROM:]
        for first in [next(each.team for each in match.draft if each.picked)]
    )
    return orders.most_common(1)[0][0]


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

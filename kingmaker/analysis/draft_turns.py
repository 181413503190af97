"""Whose turn it is in a draft, and what each side is likely to choose next."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kingmaker.analysis.draft_forecast import FITTED_ON, History, fitted, team_keys
from kingmaker.analysis.draft_habits import Drafted
from kingmaker.api.lake_matches import Team

ORDER_FROM = 30  # drafts: the order changes with the rules


class Turn(NamedTuple):
    side: int
    kind: str  # pick or ban
    chances: list[tuple[int, float]]  # of each open hero, the likeliest first


def next_turns(
    history: History,
    picked: Sequence[Sequence[int]],
    banned: Sequence[int],
    used: Sequence[Sequence[int]],
    teams: Sequence[Team | None],
    first: int,
) -> list[Turn]:
    """Each side's next pick and next ban, in the order in which they come. `first` is the side that picks first."""
    weights = fitted(list(history.replay(max(len(history.matches) - FITTED_ON, 0))))
    order = [(side ^ first, picks) for side, picks in _usual_order(history)]
    bans, picks = iter(banned), [iter(own) for own in picked]
    made = [next(picks[side] if is_pick else bans, None) for side, is_pick in order]
    # Bans that were not given, though later picks were, are taken as made.
    last_pick = max((step for step, hero in enumerate(made) if hero is not None and order[step][1]), default=0)
    pending = [step for step, hero in enumerate(made) if hero is None and (order[step][1] or step >= last_pick)]
    heroes, numbers = np.array(history.heroes), np.array([history.rows.get(-1 if h is None else h, -1) for h in made])
    earlier = np.array([np.isin(heroes, own) for own in used], np.float32)
    keys = [team and _key(history, team) for team in teams]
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


def _key(history: History, team: Team) -> str | None:
    keys = (key for match in reversed(history.matches) for key in team_keys(match))
    return next((key for key in keys if key in team.ids or key in team.names), None)

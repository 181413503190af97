"""The policy at play: live ticks of many matches in, each controlled hero's action and argument out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.model import RED, Array, Ticks
from kingmaker.pipelines.match.scenes import observed_ticks
from kingmaker.pipelines.match.ticks import ACTIONS, ATTACK, COOLDOWNS, HERO
from kingmaker.pipelines.tables.samples.layout import HEROES, Observations
from kingmaker.pipelines.tables.samples.observer import LineUps, Observer
from kingmaker.training.policy.choice import CHOICES, Choice, Choose
from kingmaker.training.policy.model import Policy

CHUNK = 512  # decisions at a time, so that the network's tensors stay in the CPU's cache
FEW_SEATS = 32  # up to here, the compiled graph is the faster


class Decisions(NamedTuple):
    """One entry for each living controlled hero, in game coordinates. A skill takes the argument of its type."""

    match: Array
    unit: Array
    action: Array  # an index of `pipelines.match.ticks.ACTIONS`
    target: Array  # a unit, or -1
    target_kind: Array  # an index of `pipelines.match.ticks.KINDS`, or -1
    x: Array
    y: Array
    dx: Array  # with dy, a unit vector
    dy: Array


class _Observed(NamedTuple):
    """What the controlled heroes saw at one tick."""

    t_ms: int
    seats: Array  # match × HEROES + slot
    observations: Observations
    candidates: Array


class Agent:
    """Plays the seats where `controlled`, bool [matches, 10], is set. Its matches share one clock.

    At `temperature` 0 it takes the likeliest choice, and at 1 it samples. With a few seats it spends
    some seconds compiling the policy, unless it is told that it will be `brief`.
    """

    def __init__(
        self,
        policy: Policy,
        line_ups: LineUps,
        controlled: Array,
        temperature: float = 0.0,
        seed: int = 0,
        brief: bool = False,
    ) -> None:
        self._policy, self._game = policy.eval(), policy.game
        self._units, self._controlled = np.asarray(line_ups.units), np.asarray(controlled, bool)
        self._temperature, self._random = temperature, np.random.default_rng(seed)
        self._observer = Observer(self._game, line_ups)
        self._views: deque[_Observed] = deque()
        choice = Choice(policy).eval()
        self._choose: Choose = choice.eagerly
        if 0 < self._controlled.sum() <= FEW_SEATS and not brief:
            self._choose = choice.compiled(int(self._controlled.sum()))

    def act(self, ticks: Ticks) -> Decisions:
        """Call it at every tick. A `match` column tells matches apart; each match's rows lie together."""
        times = ticks["t_ms"]
        if not len(times) or (times != times[0]).any() or (self._views and times[0] <= self._views[-1].t_ms):
            raise KingmakerError("each call of act takes the rows of one tick, later than the one before")
        match = self._observer.matches_of(ticks)
        rows = np.flatnonzero((ticks["kind"] == HERO) & (ticks["hp"] > 0))
        mine = (self._units[match[rows]] == ticks["unit"][rows, None]) & self._controlled[match[rows]]
        rows, seats = rows[mine.any(1)], (match[rows] * HEROES + mine.argmax(1))[mine.any(1)]
        view = self._delayed(_Observed(int(times[0]), seats, *self._observer.observe(ticks, rows)))
        if "action" not in ticks:  # a hero that has just risen does `none`, action 0, until it has seen so
            unaimed = np.full(len(seats), -1)
            self._observer.record(seats // HEROES, seats % HEROES, np.zeros_like(unaimed), unaimed, unaimed)
        seats, still, then = np.intersect1d(seats, view.seats, assume_unique=True, return_indices=True)
        rows, team, candidates = rows[still], seats % HEROES // 5, view.candidates[then]
        usable = _targetable(ticks, match, seats // HEROES, team, candidates)
        inputs = self._inputs(Observations(*(each[then] for each in view.observations)), _ready(ticks, rows), usable)
        choices, steps = np.empty((len(rows), 3), np.int64), np.empty((len(rows), 3))
        for part in (slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)):
            choices[part], steps[part] = self._choose([each[part] for each in inputs])
        (action, kind, slot), heading, aim = choices.T, np.exp(1j * steps[:, 0]), steps[:, 1] + 1j * steps[:, 2]
        target = np.where(slot >= 0, candidates[np.arange(len(rows)), slot], -1)
        if "action" not in ticks:
            self._observer.record(seats // HEROES, seats % HEROES, action, target, kind)
        heading, aim = self._in_game(heading, team), self._in_game(aim * self._game.view, team)
        x, y = np.clip([ticks["x"][rows] + aim.real, ticks["y"][rows] + aim.imag], self._game.low, self._game.high)
        return Decisions(seats // HEROES, ticks["unit"][rows], action, target, kind, x, y, heading.real, heading.imag)

    def catch_up(self, ticks: Ticks) -> None:
        """Take in any number of earlier ticks without deciding, as when joining a match under way."""
        self._observer.observe(ticks, np.empty(0, int))
        self._views.clear()

    def _delayed(self, newest: _Observed) -> _Observed:
        self._views.append(newest)
        for _ in range(observed_ticks(np.array([view.t_ms for view in self._views]), self._policy.spec.delay_ms)[-1]):
            self._views.popleft()
        return self._views[0]

    def _inputs(self, observations: Observations, ready: Array, usable: Array) -> list[Array]:
        shape = (len(ready), sum(CHOICES))
        noise = self._temperature * self._random.gumbel(size=shape) if self._temperature else np.zeros(shape)
        return [*observations, ready, usable, noise.astype(np.float32)]

    def _in_game(self, step: Array, team: Array) -> Array:
        origin = complex(*self._game.mirror(np.zeros(()), np.zeros(())))
        x, y = self._game.mirror(step.real, step.imag)
        return np.where(team == RED, x + 1j * y - origin, step)


def _ready(ticks: Ticks, rows: Array) -> Array:
    """Which actions are not on cooldown."""
    ready = np.ones((len(rows), len(ACTIONS)), bool)
    for action, cooldown in enumerate(COOLDOWNS, ATTACK + 1):
        if cooldown in ticks:
            ready[:, action] = ~(ticks[cooldown][rows] > 0)
    return ready


def _targetable(ticks: Ticks, match: Array, own_match: Array, team: Array, candidates: Array) -> Array:
    """Which candidates, seen a moment ago, are alive and in sight now."""
    keys = match.astype(np.int64) << 32 | ticks["unit"]
    order = np.argsort(keys, kind="stable")
    wanted = own_match.astype(np.int64)[:, None] << 32 | candidates
    rows = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return (keys[rows] == wanted) & (ticks["hp"][rows] > 0) & (ticks["seen"][rows] >> team[:, None] & 1 == 1)

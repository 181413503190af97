"""The policy at play: live ticks of many matches in, each controlled hero's action and argument out."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipelines.errors import KingmakerError
from pipelines.games import game_named
from pipelines.match import RED, Array, Ticks
from pipelines.samples import layout
from pipelines.samples.layout import CANDIDATE_KINDS, DIRECTIONS, HEROES, TARGET_KINDS, Observations
from pipelines.samples.observer import LineUps, Observer
from pipelines.scenes import ATTACK, observed_ticks
from pipelines.ticks import ACTIONS, COOLDOWNS, HERO
from training.policy.arguments import IMPOSSIBLE, OFFSET
from training.policy.batches import observed
from training.policy.model import Policy
from training.policy.network import Output

__all__ = ["Agent", "Decisions", "LineUps"]

CHUNK = 512  # decisions at a time, so that the network's tensors stay in the CPU's cache
_KINDS = np.array(CANDIDATE_KINDS)
_FIRST_OF_KIND = np.searchsorted(_KINDS, range(len(TARGET_KINDS)))
_HOSTILE = np.arange(len(_KINDS)) >= HEROES // 2


class Decisions(NamedTuple):
    """One entry for each living controlled hero, in game coordinates. A skill takes the argument of its type."""

    match: Array
    unit: Array
    action: Array  # an index of `pipelines.ticks.ACTIONS`
    target: Array  # a unit, or -1
    target_kind: Array  # an index of `pipelines.ticks.KINDS`, or -1
    x: Array
    y: Array
    dx: Array  # with dy, a unit vector
    dy: Array


class _View(NamedTuple):
    """What the controlled heroes saw at one tick."""

    t_ms: int
    seats: Array  # match × HEROES + slot
    observations: Observations
    candidates: Array


class Agent:
    """Plays the seats where `controlled`, bool [matches, 10], is set. Its matches share one clock.

    At `temperature` 0 it takes the likeliest choice, and at 1 it samples. With `corrected` it uses the natural mix of
    actions rather than the rebalanced one that it learnt, under which it attacks and casts more readily.
    """

    def __init__(
        self,
        policy: Policy,
        line_ups: LineUps,
        controlled: Array,
        temperature: float = 0.0,
        corrected: bool = False,
        seed: int = 0,
    ) -> None:
        self._policy, self._game = policy.eval(), game_named(policy.spec.game)
        self._units, self._controlled = np.asarray(line_ups.units), np.asarray(controlled, bool)
        self._temperature, self._corrected = temperature, corrected
        self._random = torch.Generator().manual_seed(seed)
        self._observer = Observer(self._game, line_ups)
        self._views: deque[_View] = deque()

    def act(self, ticks: Ticks) -> Decisions:
        """Call it at every tick. A `match` column tells matches apart; each match's rows lie together."""
        times = ticks["t_ms"]
        if not len(times) or (times != times[0]).any() or (self._views and times[0] <= self._views[-1].t_ms):
            raise KingmakerError("each call of act takes the rows of one tick, later than the one before")
        match = self._observer.matches_of(ticks)
        rows = np.flatnonzero((ticks["kind"] == HERO) & (ticks["hp"] > 0))
        mine = (self._units[match[rows]] == ticks["unit"][rows, None]) & self._controlled[match[rows]]
        rows, seats = rows[mine.any(1)], (match[rows] * HEROES + mine.argmax(1))[mine.any(1)]
        view = self._delayed(_View(int(times[0]), seats, *self._observer.observe(ticks, rows)))
        if "action" not in ticks:  # a hero that has just risen does `none`, action 0, until it has seen so
            unaimed = np.full(len(seats), -1)
            self._observer.record(seats // HEROES, seats % HEROES, np.zeros_like(unaimed), unaimed, unaimed)
        seats, still, then = np.intersect1d(seats, view.seats, assume_unique=True, return_indices=True)
        rows, team, candidates = rows[still], seats % HEROES // 5, view.candidates[then]
        usable = _targetable(ticks, match, seats // HEROES, team, candidates)
        legal = self._legal(ticks, rows)
        parts = [
            self._choose(Observations(*(each[then[part]] for each in view.observations)), legal[part], usable[part])
            for part in np.array_split(np.arange(len(rows)), -(-len(rows) // CHUNK) or 1)
        ]
        action, kind, slot, heading, aim = (np.concatenate(each) for each in zip(*parts, strict=True))
        target = np.where(slot >= 0, candidates[np.arange(len(rows)), slot], -1)
        if "action" not in ticks:
            self._observer.record(seats // HEROES, seats % HEROES, action, target, kind)
        heading, aim = self._in_game(heading, team), self._in_game(aim * self._game.view, team)
        x, y = (
            np.clip(ticks[axis][rows] + offset, self._game.low, self._game.high)
            for axis, offset in (("x", aim.real), ("y", aim.imag))
        )
        return Decisions(seats // HEROES, ticks["unit"][rows], action, target, kind, x, y, heading.real, heading.imag)

    def catch_up(self, ticks: Ticks) -> None:
        """Take in any number of earlier ticks without deciding, as when joining a match under way."""
        self._observer.observe(ticks, np.empty(0, int))
        self._views.clear()

    def _delayed(self, newest: _View) -> _View:
        self._views.append(newest)
        for _ in range(observed_ticks(np.array([view.t_ms for view in self._views]), self._policy.spec.delay_ms)[-1]):
            self._views.popleft()
        return self._views[0]

    def _legal(self, ticks: Ticks, rows: Array) -> Array:
        """No action on cooldown, and none that the training data never showed."""
        legal = np.tile(_among(ACTIONS, self._policy.spec.actions), (len(rows), 1))
        for action, cooldown in enumerate(COOLDOWNS, ATTACK + 1):
            if cooldown in ticks:
                legal[:, action] &= ~(ticks[cooldown][rows] > 0)
        return legal

    @torch.inference_mode()
    def _choose(self, observations: Observations, legal: Array, usable: Array) -> tuple[Array, ...]:
        """The action, kind of target and candidate, and the heading and aim as complex steps in the hero's own view."""
        if not len(legal):
            return (*np.zeros((3, 0), np.int64), *np.zeros((2, 0), complex))
        policy, spec = self._policy, self._policy.spec
        output = policy.network(observed(observations))
        usable = usable & (output.situation.bodies[:, : len(_KINDS), OFFSET : OFFSET + 2].abs().amax(2) <= 2).numpy()
        # [decisions, actions, candidates], and likewise kinds. A kind whose units the training data never named, for
        # want of their rows, is left to the engine to find.
        usable = usable[:, None] & (_among(ACTIONS, spec.friendly_actions)[:, None] | _HOSTILE)
        kinds = np.logical_or.reduceat(usable, _FIRST_OF_KIND, 2) | ~_among(TARGET_KINDS, spec.pointed_kinds)
        legal = legal & (kinds.any(2) | ~_among(ACTIONS, spec.target_required))
        action = self._pick(self._scores("action", output.action, output), legal)
        arguments = policy.network.arguments(output.situation, torch.from_numpy(action)[:, None])
        usable, kinds = (each[np.arange(len(action)), action] for each in (usable, kinds))
        kind = self._pick(self._scores("target_kind", arguments.target_kind[:, 0], output), kinds)
        kind = np.where(_among(ACTIONS, spec.targeted_actions)[action] & kinds.any(1), kind, -1)
        usable &= kind[:, None] == _KINDS
        slot = np.where(usable.any(1), self._pick(arguments.target_slot[:, 0], usable), -1)
        turn = self._refined(arguments.direction[:, 0], wrap=True) * (2 * np.pi / DIRECTIONS)
        column, row = (self._refined(axis, wrap=False) for axis in arguments.aim_axes[:, 0].unbind(1))
        aim = (column + 0.5 + 1j * (row + 0.5)) / layout.AIM_CELLS - (0.5 + 0.5j)
        return action, kind, slot, np.exp(1j * turn), aim

    def _scores(self, head: str, logits: Tensor, output: Output) -> Tensor:
        return self._policy.natural({head: logits}, output)[head] if self._corrected else logits

    def _pick(self, logits: Tensor, allowed: Array | None = None) -> Array:
        if self._temperature:
            noise = torch.empty_like(logits).exponential_(generator=self._random).log()
            logits = logits - self._temperature * noise
        return (logits.numpy() if allowed is None else np.where(allowed, logits.numpy(), IMPOSSIBLE * 10)).argmax(1)

    def _refined(self, logits: Tensor, wrap: bool) -> Array:
        """The chosen bin, moved towards the likelier of its neighbours."""
        chosen, bins = self._pick(logits), logits.shape[1]
        around = chosen[:, None] + [-1, 0, 1]
        chances = np.take_along_axis(logits.softmax(1).numpy(), around % bins if wrap else around.clip(0, bins - 1), 1)
        return chosen + (chances[:, 2] - chances[:, 0]) / chances.sum(1)

    def _in_game(self, step: Array, team: Array) -> Array:
        origin = complex(*self._game.mirror(np.zeros(()), np.zeros(())))
        x, y = self._game.mirror(step.real, step.imag)
        return np.where(team == RED, x + 1j * y - origin, step)


def _among(names: tuple[str, ...], chosen: tuple[str, ...]) -> Array:
    return np.array([name in chosen for name in names])


def _targetable(ticks: Ticks, match: Array, own_match: Array, team: Array, candidates: Array) -> Array:
    """Which candidates, seen a moment ago, are alive and in sight now."""
    keys = match.astype(np.int64) << 32 | ticks["unit"]
    order = np.argsort(keys, kind="stable")
    wanted = own_match.astype(np.int64)[:, None] << 32 | candidates
    rows = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return (keys[rows] == wanted) & (ticks["hp"][rows] > 0) & (ticks["seen"][rows] >> team[:, None] & 1 == 1)

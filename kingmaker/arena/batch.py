"""Simulated matches as an `Environment`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kingmaker.arena import recording
from kingmaker.arena.engine import advance
from kingmaker.arena.heroes import SKILL_RANGE
from kingmaker.arena.lineups import Sides, new_worlds
from kingmaker.arena.slots import HEROES, NOBODY
from kingmaker.arena.world import WORLD
from kingmaker.pipelines.match.model import Array, Ticks
from kingmaker.pipelines.tables.samples.observer import LineUps

if TYPE_CHECKING:
    from kingmaker.training.policy.agent import Decisions


class Batch:
    """With `keep` it holds on to every state, about 15 MB a match."""

    def __init__(self, seeds: Sequence[int], sides: Sequence[Sides], tick_ms: int, keep: bool = False) -> None:
        self.worlds = new_worlds(seeds, sides, tick_ms)
        heroes = self.worlds["players"]["hero"]
        self.line_ups = LineUps(np.broadcast_to(np.arange(1, HEROES + 1), heroes.shape), heroes)
        self._past: list[list[Array]] | None = [[] for _ in seeds] if keep else None

    def running(self) -> int:
        return int(np.count_nonzero(~self.worlds["over"]))

    def observe(self) -> Ticks:
        running = np.flatnonzero(~self.worlds["over"])
        state, ticks = recording.rows(self.worlds.take(running), orders=False)
        return ticks | {"match": running[state]}

    def step(self, decisions: Sequence["Decisions"]) -> None:
        units, players = self.worlds["units"], self.worlds["players"]
        for each in decisions:
            seat = each.match, each.unit - 1
            players["action"][seat] = each.action
            players["target"][seat] = np.where(each.target > 0, each.target - 1, NOBODY)
            placed = recording.AIM_KIND[players["hero"][seat] - 1, each.action] == recording.POSITION
            players["aim_x"][seat] = np.where(placed, each.x, units["x"][seat] + SKILL_RANGE * each.dx)
            players["aim_y"][seat] = np.where(placed, each.y, units["y"][seat] + SKILL_RANGE * each.dy)
        running = np.flatnonzero(~self.worlds["over"])
        trace = np.empty(0 if self._past is None else len(running), WORLD)
        advance(self.worlds, 1, 1, trace)
        if self._past is not None:
            for index, match in enumerate(running):
                self._past[match].append(trace[index : index + 1])

    def states(self, match: int) -> Array:
        """A kept match from its first state to its present one."""
        assert self._past is not None
        return np.concatenate([*self._past[match], self.worlds[match : match + 1]])

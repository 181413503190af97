"""The match loop, and the small interface through which any engine takes part in it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from kingmaker.pipelines.ingest.sources.kaiwu import state_ticks as kaiwu_state
from kingmaker.pipelines.match.model import Ticks
from kingmaker.pipelines.match.ticks import ACTIONS, KINDS, from_table as table_state
from kingmaker.pipelines.tables.samples.observer import LineUps
from kingmaker.training.policy.agent import Agent, Decisions

__all__ = ["ACTIONS", "KINDS", "Agent", "Decisions", "Environment", "LineUps", "kaiwu_state", "play_out", "table_state"]


class Environment(Protocol):
    """A batch of matches, one or many, that advance on one clock."""

    def running(self) -> int:
        """How many matches have not ended."""

    def observe(self) -> Ticks:
        """The current tick of each running match, in game coordinates, with a `match` column if there are several."""

    def step(self, decisions: Sequence[Decisions]) -> None:
        """Gives the heroes their orders and advances one tick."""


def play_out(environment: Environment, agents: Sequence[Agent], on_tick: Callable[[], object] = lambda: None) -> None:
    """Runs every match to its end."""
    while environment.running():
        ticks = environment.observe() if agents else {}
        environment.step([agent.act(ticks) for agent in agents])
        on_tick()

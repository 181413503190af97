"""Matches between two contestants, each a policy or a level of scripted play, and what they add up to."""

import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy.stats import binomtest

from kingmaker.arena.batch import Batch
from kingmaker.arena.config import SKILL_RANGES, ArenaConfig
from kingmaker.arena.dump import write_dump
from kingmaker.arena.environment import play_out
from kingmaker.arena.slots import NOBODY, TEAM_SIZE
from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.base.progress import bar, text_table
from kingmaker.pipelines.games.arena import GAME
from kingmaker.pipelines.match.model import BLUE, RED, SIDES, Array
from kingmaker.pipelines.match.ticks import TOWER
from kingmaker.training.policy.agent import Agent
from kingmaker.training.policy.model import Policy
from kingmaker.training.registry.loading import CHAMPION, load_model

TYPICAL_MS = 780_000
SAVING_BATCH = 20  # matches held whole in memory at once


@dataclass(frozen=True)
class Contestant:
    name: str
    policy: Policy | None = None  # None for scripted players, whose level is the name

    @classmethod
    def named(cls, name: str | None) -> "Contestant":
        """A level, a model's URI or folder, or `champion` or None for the arena's champion policy."""
        if name in SKILL_RANGES:
            return cls(name)
        name = None if name == CHAMPION else name
        if name is not None and name.isalpha() and not Path(name).exists():
            raise KingmakerError(f"{name!r} is neither a model nor a level of play ({', '.join(SKILL_RANGES)})")
        policy = cast(Policy, load_model("policy", name, GAME.name))
        return cls(name or CHAMPION, policy)


@dataclass(frozen=True)
class Score:
    """`sides` is the model's side in each match, and `finals` how each ended."""

    model: str
    against: str
    first_seed: int
    sides: Array
    finals: Array

    def figures(self) -> dict[str, Any]:
        won, units, players = self.finals["winner"] == self.sides, self.finals["units"], self.finals["players"]
        fallen = (units["kind"] == TOWER) & (units["hp"] <= 0)
        by_side = {name: players[name].reshape(-1, 2, TEAM_SIZE).sum(2, dtype=float) for name in ("kills", "gold")}
        by_side["towers"] = np.stack([(fallen & (units["team"] == loser)).sum(1) for loser in (RED, BLUE)], 1)
        match = np.arange(len(won))
        return {
            "model": self.model,
            "against": self.against,
            "simulated": True,
            "first_seed": self.first_seed,
            "matches": len(won),
            "wins": int(won.sum()),
            "draws": int((self.finals["winner"] == NOBODY).sum()),
            "win_rate": float(won.mean()),
            "interval": exact_interval(int(won.sum()), len(won)),
            "sides": {
                name: {"matches": int((self.sides == side).sum()), "wins": int(won[self.sides == side].sum())}
                for side, name in enumerate(SIDES)
            },
            "minutes": float(self.finals["t_ms"].mean() / 60_000),
            **{
                name: {
                    "for": float(each[match, self.sides].mean()),
                    "against": float(each[match, 1 - self.sides].mean()),
                }
                for name, each in by_side.items()
            },
        }

    def __str__(self) -> str:
        figures, measures = self.figures(), ("kills", "gold", "towers")
        low, high = figures["interval"]
        sides = ", ".join(f"{each['wins']} of {each['matches']} as {side}" for side, each in figures["sides"].items())
        rows = [
            (name, *(figures[measure][key] for measure in measures))
            for name, key in ((self.model, "for"), (self.against, "against"))
        ]
        return (
            f"{self.model} won {figures['wins']} of {figures['matches']} simulated matches against {self.against}: "
            f"{figures['win_rate']:.1%} (exact 95% interval {low:.1%} to {high:.1%}).\n"
            f"It won {sides}; {figures['draws']} drawn. A match lasted {figures['minutes']:.1f} minutes on average.\n\n"
            + text_table(rows, ("per match", *measures), digits=1)
        )


def exact_interval(wins: int, matches: int) -> list[float]:
    """Clopper and Pearson's, at 95%."""
    return [float(end) for end in binomtest(wins, matches).proportion_ci(0.95, "exact")]


def contest(
    model: Contestant, against: Contestant, matches: int, first_seed: int, config: ArenaConfig, save: str | None = None
) -> Score:
    """The model plays blue in even matches and red in odd ones. With `save`, each is written there as a tick dump."""
    sides = np.arange(matches) % 2
    levels = tuple(None if each.policy else each.name for each in (model, against))
    size = min(config.batch, SAVING_BATCH) if save else config.batch
    if save:
        filesystem, folder = paths.resolve(save)
        filesystem.create_dir(folder)
    finals = []
    with bar(f"playing {against.name}", matches, "matches") as progress:
        for start in range(0, matches, size):
            own = sides[start : start + size]
            seeds = range(first_seed + start, first_seed + start + len(own))
            batch = Batch(seeds, [(levels[side], levels[1 - side]) for side in own], config.tick_ms, keep=bool(save))
            seats = np.repeat(own[:, None] == (BLUE, RED), TEAM_SIZE, axis=1)
            agents = [
                Agent(policy, batch.line_ups, controlled, config.temperature, seed=seeds[0] + index, brief=True)
                for index, (policy, controlled) in enumerate(((model.policy, seats), (against.policy, ~seats)))
                if policy
            ]
            play_out(batch, agents, partial(_show, progress, start, batch))
            finals.append(batch.worlds)
            if save:
                for index, seed in enumerate(seeds):
                    course = zlib.crc32(batch.worlds["players"]["gold"][index].tobytes())  # others may play this seed
                    write_dump(batch.states(index), f"played-{seed}-{course:08x}", save)
    return Score(model.name, against.name, first_seed, sides, np.concatenate(finals))


def _show(progress: Any, earlier: int, batch: Batch) -> None:
    """A batch's matches all end late in its run, so a running one counts for the part of a typical match played."""
    parts = np.where(batch.worlds["over"], 1, np.minimum(batch.worlds["t_ms"] / TYPICAL_MS, 0.9))
    progress.update(earlier + int(parts.sum()) - progress.n)

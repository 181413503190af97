"""Matches between scripted players, written as files."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kingmaker.arena.config import ArenaConfig
from kingmaker.arena.dump import COARSE_MS, write_dump
from kingmaker.arena.engine import LIMIT_MS, advance
from kingmaker.arena.kaiwu_log import write_log
from kingmaker.arena.lineups import new_worlds
from kingmaker.arena.world import WORLD
from kingmaker.pipelines.base import paths
from kingmaker.pipelines.base.progress import bar
from kingmaker.pipelines.match.model import Array


class Ending(NamedTuple):
    t_ms: int
    winner: int  # a side, or NOBODY


def record(seed: int, players: str, tick_ms: int, every_ms: int | None = None) -> Array:
    """One match's states: all of them, or those at multiples of `every_ms` and those in which something fell."""
    world = new_worlds([seed], [(players, players)], tick_ms)
    ticks = LIMIT_MS // tick_ms
    trace = np.empty(ticks + 1, WORLD)  # only the pages written are ever backed by memory
    kept = advance(world, ticks, every_ms or tick_ms, trace)
    trace[kept] = world[0]
    return trace[: kept + 1]


def simulate(matches: int, out: str, form: str, first_seed: int, config: ArenaConfig) -> list[Ending]:
    """Writes a match for each seed from `first_seed` on, as `ticks`, `coarse` or `kaiwu`."""
    filesystem, folder = paths.resolve(out)
    filesystem.create_dir(folder)

    def write(seed: int) -> Ending:
        states = record(seed, config.players, config.tick_ms, COARSE_MS if form == "coarse" else None)
        match_id = f"{config.players}-{config.tick_ms}ms-{seed:06}"
        if form == "kaiwu":
            write_log(states, match_id, out)
        else:
            write_dump(states, match_id, out, coarse=form == "coarse")
        return Ending(int(states["t_ms"][-1]), int(states["winner"][-1]))

    endings = []
    with bar("simulating", matches, "matches") as progress, ThreadPoolExecutor(pa.cpu_count()) as pool:
        for ending in pool.map(write, range(first_seed, first_seed + matches)):
            endings.append(ending)
            progress.update()
    return endings

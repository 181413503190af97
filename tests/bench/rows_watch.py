"""One update of `kingmaker watch`, from new bytes on disk to new figures."""

import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.bench.harness import WORK, Row, made


def _prepared(size):
    """A simulated match's Kaiwu log in pieces of 30 s, polls likewise, and a model for each."""
    from kingmaker.arena.config import ArenaConfig
    from kingmaker.arena.kaiwu_log import lines
    from kingmaker.arena.simulate import record, simulate
    from kingmaker.training.registry.storage import save_model
    from tests import dumps, joint_lakes

    folder, tick_ms = WORK / f"watch-{size}", {"small": 500, "large": 100}[size]
    if not folder.exists():
        with made(folder) as new:
            simulate(12, str(new / "arena"), "ticks", 0, ArenaConfig())
            for number in range(20):
                dumps.save(new / "hok" / f"{number}.jsonl", dumps.kpl_polls(number))
            for game in ("arena", "hok"):
                lake = joint_lakes.lake_of(new / game, new / f"{game}-lake")
                save_model(joint_lakes.trained(joint_lakes.request_for(lake)), new / f"{game}-model")
            (new / "arena.log").write_bytes(b"\n".join(lines(record(3, "mixed", tick_ms), "live")))
            polls = (json.dumps(dumps.kpl(1, t_ms, status=1)) for t_ms in range(0, 1_200_000, 6 * tick_ms))
            (new / "hok.log").write_text("\n".join(polls))
    return folder, tick_ms


def _update(game, late, given, clock):
    """The median CPU time of the updates of minutes 2 to 5, or of the last three minutes."""
    import torch

    from kingmaker.watch.feed import Feed

    torch.set_num_threads(1)
    folder, tick_ms = given
    log = (folder / f"{game}.log").read_bytes().splitlines(keepends=True)
    count, spent = 30_000 // (tick_ms if game == "arena" else 6 * tick_ms), []
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "live.jsonl").open("wb", buffering=0) as file:
        feed = Feed([file.name], folder / f"{game}-model")
        for start in range(0, len(log) - count, count):
            file.write(b"".join(log[start : start + count]))
            began = time.process_time()
            (update,) = feed.updates()
            spent.append(time.process_time() - began)
    clock.seconds = statistics.median(spent[-6:] if late else spent[4:10])
    return update.timeline.chance.tolist()


ROWS = [
    Row(
        f"One live update, from {source}",
        "0.67 or more",
        _prepared,
        {"late in a match": partial(_update, game, True), "early in it": partial(_update, game, False)},
    )
    for game, source in (("arena", "a Kaiwu log"), ("hok", "KPL polls"))
]

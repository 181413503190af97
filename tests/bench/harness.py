"""Timing contenders side by side, each in a process of its own. It needs only the standard library."""

import contextlib
import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORK = Path(os.environ.get("KINGMAKER_BENCH_DIR", ROOT / "data" / "bench"))
ARCHIVES = ROOT.parent / "shared" / "data"


class Skip(Exception):
    """The row cannot run here; the message says why."""


class Clock:
    """`with clock:` times a block; the quickest of several blocks counts. Work done per block is `clock.units`."""

    def __init__(self):
        self.seconds, self.units, self.notes = float("inf"), 1, {}

    def __enter__(self):
        self._start = time.perf_counter()

    def __exit__(self, *error):
        self.seconds = min(self.seconds, time.perf_counter() - self._start)


@dataclass
class Row:
    """`prepare(size)` makes the input, for "small" or "large". Each contender is `f(input, clock) -> result`.

    The first contender is ours; each other's ratio is its time per unit over ours. `same(ours, theirs)` must hold.
    """

    name: str
    target: str
    prepare: Callable
    contenders: dict[str, Callable]
    same: Callable = lambda ours, theirs: ours == theirs
    unit: str = ""
    sizes: tuple[str, ...] = field(default=("small", "large"))


def real(name):
    """One real data set, unpacked once."""
    folder = WORK / "real" / name
    if not folder.exists():
        if not (archive := ARCHIVES / f"{name}.tar.bz2").exists():
            raise Skip(f"{archive} is absent")
        with made(folder) as partial:
            subprocess.run(["tar", "-xjf", archive, "-C", partial, "--strip-components=1"], check=True)
    return folder


@contextlib.contextmanager
def made(folder):
    """A folder to fill, which takes its name only once it is complete."""
    partial = folder.with_name(f"{folder.name}.{os.getpid()}")
    partial.mkdir(parents=True)
    yield partial
    partial.rename(folder)


def _timed(contender, given):
    clock = Clock()
    return contender(given, clock), clock


def _resident_mb(pid):
    """Of a process and its descendants, with shared pages divided among their users. Linux only."""
    try:
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        children = [
            int(each) for file in Path(f"/proc/{pid}/task").glob("*/children") for each in file.read_text().split()
        ]
    except (OSError, IndexError):
        return 0
    return own / 1024 + sum(map(_resident_mb, children))


def measure(contender, given):
    """The result, the clock, and the peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid = pool.submit(os.getpid).result()
        running, peak = pool.submit(_timed, contender, given), 0
        while wait([running], timeout=0.5 if peak else 0.1).not_done:
            peak = max(peak, _resident_mb(pid))
        return *running.result(), max(peak, _resident_mb(pid))


def report(row, size):
    """Lines of a Markdown table."""
    given, first = row.prepare(size), None
    for name, contender in row.contenders.items():
        result, clock, peak = measure(contender, given)
        cost = clock.seconds / clock.units
        first = first or (result, cost)
        if not row.same(first[0], result):
            raise AssertionError(f"{row.name}: {name} gave another result than ours")
        figure = f"{clock.seconds:.3g} s" + (f", {1 / cost:,.0f} {row.unit}/s" if row.unit else "")
        notes = "; ".join(f"{key} {value}" for key, value in clock.notes.items())
        yield f"| {row.name} | {size} | {name} | {figure} | {cost / first[1]:.2f} | {peak:,.0f} | {notes} |"

"""The large runs of docs/sizing.md: real matches under new ids, loaded, added to and rebuilt by the real command.

python -m tests.bench.scale [BOX_SCORES [TIMELINES]]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import msgspec
import psutil
import pyarrow as pa

from tests.bench.harness import real

PER_FILE = 2000


def box_scores():
    for path in cycle(sorted(real("kpl").glob("match_info/*/*.json"))):
        yield path.read_bytes()


def timelines():
    folder = real("riot-2017") / "timeline"
    for path in cycle(sorted(folder.iterdir())):
        yield b'{"match":%b,"timeline":%b}' % ((folder.parent / path.name).read_bytes(), path.read_bytes())


def renumbered(documents, numbers, folder):
    folder.mkdir()
    for start in range(0, len(numbers), PER_FILE):
        own = numbers[start : start + PER_FILE]
        with pa.CompressedOutputStream(str(folder / f"{start}.jsonl.zst"), "zstd") as file:
            for number, document in zip(own, islice(documents, len(own)), strict=True):
                line = msgspec.json.format(document, indent=-1)
                file.write(re.sub(rb'("battle_id":"|"gameId":)\d+', rb"\g<1>%d" % number, line, count=1) + b"\n")
    return folder


def measured(name, *arguments):
    """The driver is the command's own process; the JVM and the tasks are its descendants."""
    start, before, peak = time.perf_counter(), psutil.cpu_times(), 0
    run = psutil.Popen([sys.executable, "-m", "kingmaker", "etl", *map(str, arguments)], stdout=subprocess.PIPE)
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.1)
    seconds, idle = time.perf_counter() - start, psutil.cpu_times().idle - before.idle
    assert run.returncode == 0
    busy, said = 1 - idle / seconds / os.cpu_count(), run.stdout.readline().decode().strip()
    print(f"| {name} | {seconds:,.1f} s | {busy:.0%} busy | driver {peak >> 20:,} MB | {said} |", flush=True)


def main(box_count=3_000_000, timeline_count=300_000):
    for name, documents, count in (("box scores", box_scores(), box_count), ("timelines", timelines(), timeline_count)):
        if not count:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            large, small = Path(scratch, "large"), Path(scratch, "small")
            more = renumbered(documents, range(1, 1001), Path(scratch, "more"))
            for lake, size in ((small, min(count, 10_000)), (large, count)):
                raw = renumbered(documents, range(10_000, 10_000 + size), lake.with_suffix(".raw"))
                measured(f"Load {size:,} {name}", raw, "--out", lake)
                measured(f"Add 1,000 to {size:,}", more, "--out", lake)
            measured(f"Rebuild {count:,}", "--out", large, "--rebuild")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""The large runs of docs/sizing.md: real matches under new ids, loaded, added to and rebuilt by the real command.

python -m tests.bench.scale [BOX_SCORES [TIMELINES]]
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import psutil
import pyarrow as pa

from tests.bench.harness import real

PER_FILE = 2000


def box_scores():
    return [path.read_bytes() for path in sorted(real("kpl").glob("match_info/*/*.json"))]


def timelines():
    folder = real("riot-2017") / "timeline"
    return [
        b'{"match":%b,"timeline":%b}' % ((folder.parent / path.name).read_bytes(), path.read_bytes())
        for path in sorted(folder.iterdir())
    ]


def around_its_id(document):
    line = msgspec.json.format(document, indent=-1) + b"\n"
    found = re.search(rb'(?:"battle_id":"|"gameId":)(\d+)', line)
    return found and (line[: found.start(1)], line[found.end(1) :])


def renumbered(lines, numbers, folder):
    def write(start):
        with pa.CompressedOutputStream(str(folder / f"{start}.jsonl.zst"), "zstd") as file:
            for number in numbers[start : start + PER_FILE]:
                file.write((b"%d" % number).join(lines[number % len(lines)]))

    folder.mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(0, len(numbers), PER_FILE)))
    return folder


def measured(name, *arguments):
    """The driver is the command's own process; the JVM and the tasks are its descendants."""
    start, used, peak = time.perf_counter(), {}, 0
    run = psutil.Popen([sys.executable, "-m", "kingmaker", "etl", *map(str, arguments)], stdout=subprocess.PIPE)
    while run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, run.memory_info().rss)
            used |= {each.pid: sum(each.cpu_times()[:2]) for each in (run, *run.children(recursive=True))}
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    assert run.returncode == 0
    busy, said = sum(used.values()) / seconds / os.cpu_count(), run.stdout.readline().decode().strip()
    print(f"| {name} | {seconds:,.1f} s | {busy:.0%} busy | driver {peak >> 20:,} MB | {said} |", flush=True)


def main(box_count=3_000_000, timeline_count=300_000):
    for name, documents, count in (("box scores", box_scores, box_count), ("timelines", timelines, timeline_count)):
        if not count:
            continue
        lines = list(filter(None, map(around_its_id, documents())))
        with tempfile.TemporaryDirectory() as scratch:
            large, small = Path(scratch, "large"), Path(scratch, "small")
            more = renumbered(lines, range(1, 1001), Path(scratch, "more"))
            for lake, size in ((small, min(count, 10_000)), (large, count)):
                raw = renumbered(lines, range(10_000, 10_000 + size), lake.with_suffix(".raw"))
                measured(f"Load {size:,} {name}", raw, "--out", lake)
                measured(f"Add 1,000 to {size:,}", more, "--out", lake)
            measured(f"Rebuild {count:,}", "--out", large, "--rebuild")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""python -m tests.bench [MODULE | MODULE:WORD]... [--size small|large]

Each module of this folder named `rows_*.py` has a list ROWS. A ratio is the contender's time over ours.
"""

import argparse
import importlib
import os
from pathlib import Path

from tests.bench.harness import Skip, report

if __name__ == "__main__":
    modules = sorted(path.stem.removeprefix("rows_") for path in Path(__file__).parent.glob("rows_*.py"))
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument(
        "only", nargs="*", default=modules, help=f"of {', '.join(modules)}; after a colon, a row's word"
    )
    parser.add_argument("--size", choices=["small", "large"])
    args = parser.parse_args()
    print(f"{os.cpu_count()} cores\n\n| Work | Input | Contender | Time | Ratio | Peak MB | Notes |\n{'|---' * 7}|")
    for module, _, word in (each.partition(":") for each in args.only):
        for row in importlib.import_module(f"tests.bench.rows_{module}").ROWS:
            if word.lower() not in row.name.lower():
                continue
            print(f"| **{row.name}** | | | | | | target: {row.target} |")
            for size in row.sizes:
                try:
                    for line in report(row, size) if args.size in (None, size) else ():
                        print(line, flush=True)
                except Skip as reason:
                    print(f"| {row.name} | {size} | skipped: {reason} | | | | |")

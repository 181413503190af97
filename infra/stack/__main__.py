"""Start or stop real servers on loopback. Their data, logs and secrets stay in one folder."""

import argparse
import os
import sys
from pathlib import Path

from infra.stack.services import SERVICES, down, up
from infra.stack.state import Stack
from kingmaker.pipelines.base.errors import KingmakerError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m infra.stack", description=__doc__)
    parser.add_argument("action", choices=("up", "down"))
    parser.add_argument("services", nargs="*", metavar="SERVICE", help=f"of {', '.join(SERVICES)}; default: all")
    parser.add_argument("--folder", type=Path, default=Path("data/stack"))
    args = parser.parse_args()
    if unknown := set(args.services) - set(SERVICES):
        parser.error(f"there is no service {', '.join(sorted(unknown))}")
    os.umask(0o077)
    try:
        stack = Stack(args.folder)
        if args.action == "down":
            down(stack, args.services or SERVICES)
        else:
            up(stack, args.services or SERVICES)
            print(f"Ready. To use these servers: source {stack.folder / 'env'}")
    except KingmakerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

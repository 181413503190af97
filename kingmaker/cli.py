"""The `kingmaker` command. Each module of `kingmaker.commands` is one subcommand."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

from kingmaker import commands
from kingmaker.config import load_config
from kingmaker.pipelines.base.errors import KingmakerError


class _Once(argparse.Action):
    """An option given twice would otherwise lose its first value without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        given = vars(namespace).setdefault("_given", {})
        if self.dest in given and self.nargs in ("+", "*"):
            values = given[self.dest] + values
        elif given.get(self.dest, values) != values:
            parser.error(f"{option_string} takes one value, but is given twice")
        given[self.dest] = values
        setattr(namespace, self.dest, values)


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="kingmaker", description="Win probability, imitation policies and player ratings from MOBA match dumps."
    )
    subcommands = root.add_subparsers(required=True, metavar="COMMAND")
    for found in (each for each in pkgutil.iter_modules(commands.__path__) if not each.name.startswith("_")):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        text = module.__doc__ or ""
        command = subcommands.add_parser(found.name, help=text.splitlines()[0], description=text)
        command.register("action", None, _Once)
        module.add_arguments(command)
        command.add_argument("--config", metavar="FILE", help="a YAML recipe of settings")
        command.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="one setting; overrides the recipe"
        )
        command.set_defaults(run=module.run)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that is not UTF-8 lacks most heroes' names
        sys.stdout.reconfigure(encoding="utf-8" if getattr(args, "json", False) else None, errors="backslashreplace")
    # OpenMP's idle threads spin for milliseconds by default, which on a busy machine slows a training many times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    status = None
    try:
        status = args.run(args, load_config(args.config, args.set))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as under `| head`: nothing left to flush to
    except (KingmakerError, OSError) as error:
        print(f"kingmaker: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("kingmaker: interrupted", file=sys.stderr)
        return 130
    return status or 0

"""Run everything on simulated matches: simulate, ETL, train, register, play and report."""

import argparse

from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", default="data/demo", metavar="DIR", help="for dumps, lake and report (%(default)s)")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.output import refuse_lake
    from kingmaker.arena.demo import demo

    refuse_lake(args.out)
    print(demo(args.out, config))

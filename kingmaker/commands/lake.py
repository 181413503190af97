"""Show what a lake holds: games, matches, dates, splits, sample sets and rejects."""

from argparse import ArgumentParser, Namespace

import msgspec

from kingmaker.config import Config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", required=True, metavar="LAKE")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace, config: Config) -> None:
    from kingmaker.pipelines.lake.lake import Lake
    from kingmaker.pipelines.lake.summary import summarise

    lake = Lake(args.data)
    summary = summarise(lake, lake.location)
    print(msgspec.json.encode(summary).decode() if args.json else summary)

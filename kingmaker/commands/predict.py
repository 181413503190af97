"""Blue's chance of winning every 30 s, and each feature group's part in it."""

import argparse
from pathlib import Path

from kingmaker.commands._tables import add_game_argument, print_table, tables_of
from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("raw", nargs="+", metavar="RAW", help="files, folders, globs or archives")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI, a folder or `starter`; default: the champion")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .jsonl, .parquet or .xlsx; default: CSV, printed"
    )
    add_game_argument(parser)


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.inputs import matches_in
    from kingmaker.api.output import Output
    from kingmaker.api.predictions import predictions
    from kingmaker.pipelines.base.progress import notice

    out = args.out and Output(args.out, args.raw, config.heroes)
    matches = matches_in(args.raw, tables_of(args, config))
    table = predictions(matches, args.model)
    if out:
        out.write_table(table)
        notice(f"Wrote {len(table):,} rows for {len(matches):,} match{'es' * (len(matches) > 1)} to {args.out}")
    else:
        print_table(table)

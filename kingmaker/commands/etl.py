"""Read raw match dumps into a lake.

A later run reads only new and changed files. A file that cannot be used becomes a row of the `rejects` table.
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from kingmaker.commands._tables import add_game_argument, tables_of
from kingmaker.config import Config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("raw", nargs="*", metavar="RAW", help="a file, folder, glob or archive")
    parser.add_argument("--out", required=True, metavar="LAKE", help="a lake, or a new or empty folder")
    parser.add_argument("--rebuild", action="store_true", help="make every table anew; needs no raw file")
    parser.add_argument("--remove", nargs="+", default=[], metavar="ID", help="take matches out of the lake for good")
    add_game_argument(parser)


def run(args: Namespace, config: Config) -> None:
    from kingmaker.pipelines.jobs.etl import etl
    from kingmaker.pipelines.jobs.spark import spark_runner

    tables = tables_of(args, config)
    with spark_runner(config.spark) as runner:
        run = partial(etl, runner=runner, rebuild=args.rebuild, tables=tables, remove=args.remove)
        print(run(args.raw, args.out, config.lake, config.sampling))

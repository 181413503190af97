"""Follow a live match: print each update, and serve a page that keeps itself up to date.

It reads timeline tables, KPL polls, Kaiwu logs and Riot timelines, as a growing file or a folder. The page is on
loopback, and its `/overlay` is transparent, for a broadcast.
"""

import argparse
from pathlib import Path

from kingmaker.commands._tables import add_game_argument, add_language_argument, tables_of
from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder or glob; it need not exist yet")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the game's champion")
    parser.add_argument("--port", type=int, default=8765, help="of the page; 0 for any free one (%(default)s)")
    add_language_argument(parser)
    parser.add_argument("--json", action="store_true", help="print `predict`'s rows, as JSON Lines")
    parser.add_argument("--out", type=Path, metavar="FILE", help="keep a .csv, .jsonl or .parquet file up to date")
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--once", action="store_true", help="read what is there and stop, with no page")
    ending.add_argument("--until-end", action="store_true", help="stop once the latest match has ended")
    add_game_argument(parser)


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.watch.session import watch

    options = ("model", "port", "language", "out", "once", "until_end")
    watch(
        args.paths,
        tables=tables_of(args, config),
        as_json=args.json,
        hero_list=config.heroes,
        **{name: getattr(args, name) for name in options},
    )

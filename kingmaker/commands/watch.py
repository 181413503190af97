"""Follow a live match: print each update, and serve a page that keeps itself up to date.

It reads timeline tables, KPL polls, Kaiwu logs and Riot timelines, as a growing file or a folder. The page is on
loopback, and its `/overlay` is transparent, for a broadcast.
"""

import argparse
import glob
import os
import time
from pathlib import Path

from kingmaker.commands._tables import add_game_argument, add_language_argument, tables_of
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError

PAUSE_S = 0.5  # between looks at the files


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
    from kingmaker.api.output import Output
    from kingmaker.pipelines.base.paths import absolute
    from kingmaker.pipelines.base.progress import notice
    from kingmaker.report.words import Words
    from kingmaker.watch.feed import Feed
    from kingmaker.watch.server import serving
    from kingmaker.watch.ticker import Ticker, json_lines

    out = args.out and Output(args.out, args.paths, config.heroes)
    feed = Feed(args.paths, args.model, args.out and absolute(args.out), tables_of(args, config), args.once)
    lines = json_lines if args.json else Ticker(Words(args.language, config.heroes)).lines

    def look() -> None:
        updated = False
        for update in feed.updates():
            updated = True
            for line in lines(update):
                print(line, flush=True)
        if out and updated:
            out.write_table(feed.predictions())

    if args.once:
        look()
        look()  # a faulty file is named only when a second look finds it unchanged
        if not feed.timelines:
            raise KingmakerError(f"there is no usable match in {', '.join(args.paths[:3])}")
        return
    with serving(feed, args.port, args.language, config.heroes) as address:
        notice(f"The page is at {address} and the overlay at {address}overlay. Stop with Ctrl-C.")
        for path in args.paths:
            if "://" not in path and not os.path.exists(absolute(path)) and not glob.glob(absolute(path)):
                notice(f"Waiting for {path}, which does not exist yet")
        look()
        while not (args.until_end and feed.ended):
            time.sleep(PAUSE_S)
            look()

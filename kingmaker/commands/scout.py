"""Write a scouting page on a team: its form, when it wins and loses games, its heroes and its last ten reports."""

import argparse
from pathlib import Path

from kingmaker.commands._tables import add_date_arguments, add_language_argument
from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("team", metavar="TEAM", help="its name, a part of it, or its id")
    parser.add_argument("--data", required=True, metavar="LAKE")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    parser.add_argument("--game", help="needed when teams of this name play several")
    parser.add_argument("--last", type=int, default=100, metavar="N", help="its latest matches (%(default)s)")
    add_date_arguments(parser)
    add_language_argument(parser)
    parser.add_argument("--model", metavar="URI", help="the joint model; default: the champion, or else the starter")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.lake_matches import lake_matches
    from kingmaker.api.output import Output
    from kingmaker.report.scout import write_scouting
    from kingmaker.report.words import Words
    from kingmaker.report.writer import PAGES, Reporter

    out = Output(args.out, config.heroes, suffixes=PAGES)
    matches, team = lake_matches(args.data, args.game, (), args.team, args.since, args.until, args.last)
    assert team
    count = write_scouting(matches, team, out, Reporter(Words(args.language, config.heroes), args.model))
    print(f"Wrote the scouting page of {count:,} match{'es' * (count > 1)} to {args.out}")

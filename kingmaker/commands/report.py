"""Write a match report: one HTML file that works offline.

It shows the win probability and its causes, the biggest swings, the draft, the players and, for a match with ticks,
each hero's scenes and the policy's intents. Several matches get an index.
"""

import argparse
from pathlib import Path

from kingmaker.commands._tables import add_language_argument, add_match_arguments, matches_given
from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_match_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    add_language_argument(parser)
    parser.add_argument("--model", metavar="URI", help="the joint model; default: each game's champion")
    parser.add_argument("--rating-model", metavar="URI", help="default: the champion, or for hok `published`")
    parser.add_argument("--policy-model", metavar="URI", help="default: the champion, if there is one")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.report.words import Words
    from kingmaker.report.writer import Reporter

    reporter = Reporter(Words(args.language, config.heroes), args.model, args.rating_model, args.policy_model)
    reporter.write(matches := matches_given(args, config), args.out, args.raw)
    print(f"Wrote the report of {len(matches):,} match{'es' * (len(matches) > 1)} to {args.out}")

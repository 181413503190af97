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
    from kingmaker.report.writer import write_report

    models = {"joint": args.model, "rating": args.rating_model, "policy": args.policy_model}
    count = write_report(
        matches_given(args, config),
        args.out,
        language=args.language,
        hero_list=config.heroes,
        inputs=args.raw,
        **models,
    )
    print(f"Wrote the report of {count:,} match{'es' * (count > 1)} to {args.out}")

"""Value every kill, death, building and objective in points of win probability, and credit the players."""

import argparse

from kingmaker.commands._tables import add_match_arguments, add_table_arguments, give_table
from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_match_arguments(parser)
    add_table_arguments(parser)


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.predictions import valued_plays

    give_table(args, config, lambda matches: valued_plays(matches, args.model, config.heroes))

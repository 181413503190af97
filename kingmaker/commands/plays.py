"""Value every kill, death, building and objective in points of win probability, and credit the players."""

import argparse

from kingmaker.commands._tables import add_table_arguments, give_table
from kingmaker.config import Config

add_arguments = add_table_arguments


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.predictions import valued_plays

    give_table(args, config, lambda matches: valued_plays(matches, args.model, config.heroes))

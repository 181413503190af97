"""Blue's chance of winning every 30 s, and each feature group's part in it."""

import argparse

from kingmaker.commands._tables import add_table_arguments, give_table
from kingmaker.config import Config

add_arguments = add_table_arguments


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.predictions import predictions

    give_table(args, config, lambda matches: predictions(matches, args.model))

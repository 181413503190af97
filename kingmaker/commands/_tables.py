"""The argument that the commands which read timeline tables share."""

import argparse

from msgspec.structs import replace

from kingmaker.config import Config
from kingmaker.pipelines.ingest.timelines.config import TableConfig


def add_game_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", help="of a timeline table that names none: hok, lol or dota2")


def tables_of(args: argparse.Namespace, config: Config) -> TableConfig:
    from kingmaker.pipelines.games import game_named

    game = args.game or config.table.game
    return replace(config.table, game=game and game_named(game).name)

"""What the commands that read and print tables share."""

import argparse
import sys
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kingmaker.config import Config
from kingmaker.pipelines.ingest.timelines.config import TableConfig

if TYPE_CHECKING:
    import pyarrow as pa


def add_game_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", help="of a timeline table that names none: hok, lol or dota2")


def tables_of(args: argparse.Namespace, config: Config) -> TableConfig:
    from kingmaker.pipelines.games import game_named

    game = args.game or config.table.game
    return replace(config.table, game=game and game_named(game).name)


def print_table(table: "pa.Table") -> None:
    """As CSV. A leading apostrophe keeps a spreadsheet from running text that starts like a formula."""
    import pyarrow as pa
    from pyarrow import compute, csv

    for place, field in enumerate(table.schema):
        if field.type == pa.string():
            guarded = compute.replace_substring_regex(table[place], r"^(\s*[-=+@＝＋－＠]|[\t\r])", r"'\1")
            table = table.set_column(place, field.name, guarded)
    plain = not set(',"\r\n').intersection("".join(table.column_names))  # a user's own column may need quotes
    csv.write_csv(table, sys.stdout.buffer, csv.WriteOptions(quoting_header="none" if plain else "needed"))

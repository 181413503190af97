"""What the commands that read matches and give tables share."""

import argparse
import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.ingest.timelines.config import TableConfig
from kingmaker.report import LANGUAGES, language_of

if TYPE_CHECKING:
    import pyarrow as pa

    from kingmaker.pipelines.match.model import Match


def add_match_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("raw", nargs="*", metavar="RAW", help="files, folders, globs or archives")
    parser.add_argument("--data", metavar="LAKE", help="take the matches from a lake, in place of RAW")
    parser.add_argument("--match", nargs="+", default=[], metavar="ID", help="only these of the lake's")
    parser.add_argument("--team", help="only this team's: its name, a part of it, or its id")
    parser.add_argument("--last", type=int, metavar="N", help="only the latest")
    add_date_arguments(parser)
    parser.add_argument("--game", help="of a timeline table that names none, or the one to take from a lake")


def add_date_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only from this day")
    parser.add_argument("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only up to this day")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    add_match_arguments(parser)
    parser.add_argument("--model", metavar="URI", help="an MLflow URI, a folder or `starter`; default: the champion")
    parser.add_argument("--out", type=Path, metavar="FILE", help=".csv, .jsonl, .parquet or .xlsx; default: print CSV")


def add_language_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--language", "--lang", type=language_of, choices=LANGUAGES, default="en")


def add_game_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", help="of a timeline table that names none: hok, lol or dota2")


def tables_of(args: argparse.Namespace, config: Config) -> TableConfig:
    from kingmaker.pipelines.games import game_named

    game = args.game or config.table.game
    return replace(config.table, game=game and game_named(game).name)


def matches_given(args: argparse.Namespace, config: Config) -> list["Match"]:
    from kingmaker.api.inputs import matches_in
    from kingmaker.api.lake_matches import lake_matches

    if bool(args.raw) == bool(args.data):
        raise KingmakerError("give either raw files or --data LAKE")
    if args.data:
        return lake_matches(args.data, args.game, args.match, args.team, args.since, args.until, args.last)[0]
    if args.match or any(each is not None for each in (args.team, args.since, args.until, args.last)):
        raise KingmakerError("--match, --team, --since, --until and --last choose from a lake, so they need --data")
    return matches_in(args.raw, tables_of(args, config))


def give_table(args: argparse.Namespace, config: Config, table_of: Callable[[list["Match"]], "pa.Table"]) -> None:
    from kingmaker.api.output import Output
    from kingmaker.pipelines.base.progress import notice

    out = args.out and Output(args.out, args.raw, config.heroes)
    table = table_of(matches := matches_given(args, config))
    if out:
        out.write_table(table)
        notice(f"Wrote {len(table):,} rows for {len(matches):,} match{'es' * (len(matches) > 1)} to {args.out}")
    else:
        _print(table)


def _print(table: "pa.Table") -> None:
    """As CSV. A leading apostrophe keeps a spreadsheet from running text that starts like a formula."""
    import pyarrow as pa
    from pyarrow import compute, csv

    for place, field in enumerate(table.schema):
        if field.type == pa.string():
            guarded = compute.replace_substring_regex(table[place], r"^(\s*[-=+@＝＋－＠]|[\t\r])", r"'\1")
            table = table.set_column(place, field.name, guarded)
    plain = not set(',"\r\n').intersection("".join(table.column_names))  # a user's own column may need quotes
    csv.write_csv(table, sys.stdout.buffer, csv.WriteOptions(quoting_header="none" if plain else "needed"))

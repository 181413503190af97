"""Rate every player of match dumps or scoreboards (CSV or xlsx), and say why.

Each indicator's column is what it added to the rating, or cost. A row with a missing or impossible value is named and
left unrated.
"""

import argparse
from pathlib import Path

from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a scoreboard, or a file, folder or archive of dumps")
    parser.add_argument("--model", metavar="URI", help="`published`, an MLflow URI or a folder; default: the champion")
    parser.add_argument("--game", help="of the scoreboards (default: hok), and the only one to rate among the dumps")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save as .csv, .xlsx, .jsonl or .parquet")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.output import Output
    from kingmaker.api.ratings import one_table, rate_files
    from kingmaker.pipelines.base.progress import notice
    from kingmaker.report.rating_text import best_players, ratings_text

    out = args.out and Output(args.out, args.files, config.heroes)
    rated = rate_files(args.files, args.model, args.game, config.heroes)
    if out:
        table = one_table(rated)
        out.write_table(table)
        notice(f"Rated {len(table) - table['predicted_rating'].null_count:,} of {len(table):,} rows into {args.out}")
    print("\n\n".join(map(best_players if args.out else ratings_text, rated)))

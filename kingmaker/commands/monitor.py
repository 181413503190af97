"""Score the champion on the matches that have arrived since it was trained, and exit with 3 on drift.

It is compared with the loss that it promised on its validation matches, and with a simple baseline.
"""

import argparse

from kingmaker.commands._requests import add_request_arguments, request_of, uri_of
from kingmaker.config import Config

DRIFT = 3  # 1 is an error, and 2 a mistyped command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the champion")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace, config: Config) -> int:
    from kingmaker.training.engine.evaluation import json_line
    from kingmaker.training.registry.drift import check
    from kingmaker.training.registry.provenance import Contender

    request = request_of(args, config).changed(holdout_days=None)
    checkup = check(Contender.load(uri_of(args.model, request), request), request, config.registry)
    print(json_line(checkup.figures()) if args.json else checkup.text())
    return DRIFT if checkup.behind else 0

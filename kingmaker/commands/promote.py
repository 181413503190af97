"""Make a version the champion, or roll the alias back to the champion before."""

import argparse

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="MODEL", help="such as kingmaker-lol-joint")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("version", nargs="?", metavar="VERSION", help="a number, or `challenger`")
    choice.add_argument("--rollback", action="store_true")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.training.registry.promotion import aliases, promote, roll_back
    from kingmaker.training.registry.tracking import connect, mlflow_errors

    client = connect()
    with mlflow_errors():
        if args.rollback:
            version = roll_back(client, args.name)
        else:
            version = aliases(client, args.name).get(args.version, args.version)
            if not version.isdecimal():
                raise KingmakerError(f"{args.name} has no version or alias {args.version!r}")
            version = str(client.get_model_version(args.name, version).version)
            promote(client, args.name, version)
    print(f"The champion of {args.name} is version {version}.")

"""List the registered models, their versions and their aliases."""

import argparse
from datetime import datetime

from kingmaker.config import Config

PAGE = 1000  # versions in one of MLflow's answers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="kingmaker-", metavar="TEXT", help="only the names that hold this")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.pipelines.base.paths import redacted
    from kingmaker.pipelines.base.progress import notice, text_table
    from kingmaker.training.registry.promotion import VERDICT, aliases
    from kingmaker.training.registry.tracking import connect, embedded_store, mlflow_errors, tracking_uri

    store, rows = embedded_store(), []
    if store is None or store.exists():
        client = connect()
        with mlflow_errors():
            pages = [client.search_model_versions(max_results=PAGE)]
            while pages[-1].token:
                pages.append(client.search_model_versions(max_results=PAGE, page_token=pages[-1].token))
            versions = [each for page in pages for each in page if args.name in each.name]
            held = {name: aliases(client, name) for name in {each.name for each in versions}}
        for each in sorted(versions, key=lambda each: (each.name, int(each.version))):
            names = ", ".join(alias for alias, version in held[each.name].items() if version == str(each.version))
            created = f"{datetime.fromtimestamp(each.creation_timestamp / 1000):%Y-%m-%d %H:%M}"
            rows.append((each.name, int(each.version), names, created, each.tags.get(VERDICT)))
    if rows:
        print(text_table(rows, ("model", "version", "alias", "registered", "when it was registered")))
    else:
        notice(f"MLflow at {redacted(tracking_uri())} has no such model; `kingmaker train` makes one")

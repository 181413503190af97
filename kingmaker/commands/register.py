"""Register a model that was trained and kept while MLflow was unreachable."""

import argparse

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="the folder that the failed `train` named")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.training.engine.task import Request
    from kingmaker.training.registry.publish import publish
    from kingmaker.training.registry.workspace import ASKED, Workspace

    workspace = Workspace(args.folder)
    record = workspace.read()
    if record is None:
        raise KingmakerError(f"{workspace.location} holds no kept model; a registered one is no longer kept")
    asked = {name: getattr(record, name) for name in ASKED}
    request = Request(data=record.data, settings=getattr(config, record.kind), **asked)
    print(publish(workspace, request, config.registry)[1])

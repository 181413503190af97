"""Train a model with Ray Train and register it in MLflow.

After a crash or Ctrl-C, the same command carries on from its last checkpoint.
"""

import argparse
import dataclasses

import msgspec

from kingmaker.commands._requests import add_request_arguments, requests_of
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each GPU, else one for each node")
    parser.add_argument("--from", dest="start", metavar="URI", help="fine-tune this model, or `champion`")
    parser.add_argument("--slow", action="store_true", help="also fit the slow baselines for the logged evaluation")


def run(args: argparse.Namespace, config: Config) -> None:

    from kingmaker.training.cluster.session import Cluster
    from kingmaker.training.registry.loading import CHAMPION, load_model
    from kingmaker.training.registry.run import train

    if args.workers is not None and args.workers < 1:
        raise KingmakerError("--workers must be at least 1")
    requests = requests_of(args, config)
    uri = None if args.start == CHAMPION else args.start
    start = load_model(args.kind, uri, requests[0].game, requests[0].mode) if args.start else None
    with Cluster(msgspec.structs.replace(config.ray, workers=args.workers or config.ray.workers)) as cluster:
        for request in requests:
            trained = train(dataclasses.replace(request, start=start), cluster, config.registry)
            if trained.evaluation:
                print(trained.evaluation.summary or trained.evaluation.text, end="\n\n")
            print(trained.published, flush=True)

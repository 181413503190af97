"""Train a model with Ray Train and register it in MLflow.

After a crash or Ctrl-C, the same command carries on from its last checkpoint.
"""

import argparse

import msgspec

from kingmaker.commands._requests import add_request_arguments, requests_of, uri_of
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    parser.add_argument(
        "--workers", type=int, metavar="N", help="default: one for each GPU, else node, that the batch keeps busy"
    )
    parser.add_argument("--from", dest="start", metavar="URI", help="fine-tune this model, or `champion`")
    parser.add_argument("--slow", action="store_true", help="also fit the slow baselines for the logged evaluation")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each model: what it got, and why")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.pipelines.base.paths import redacted
    from kingmaker.pipelines.base.progress import notice
    from kingmaker.training.cluster.session import Cluster
    from kingmaker.training.engine.evaluation import json_line
    from kingmaker.training.registry.loading import CHAMPION, load_model
    from kingmaker.training.registry.run import train

    if args.workers is not None and args.workers < 1:
        raise KingmakerError("--workers must be at least 1")
    with Cluster(msgspec.structs.replace(config.ray, workers=args.workers or config.ray.workers)) as cluster:
        for request in requests_of(args, config):
            if args.start:
                uri = uri_of(args.start, request)
                request = request.changed(start=load_model(args.kind, uri, request.game, request.mode))
                notice(f"Fine-tuning {redacted(uri)}")
            _, published, evaluation = train(request, cluster, config.registry)
            if args.json:
                outcome = {"uri": published.uri, "promoted": published.alias == CHAMPION} | published._asdict()
                print(json_line(outcome | {"validation": evaluation and evaluation.figures}), flush=True)
                continue
            if evaluation:
                print(evaluation.summary or evaluation.text, end="\n\n")
            print(published, flush=True)

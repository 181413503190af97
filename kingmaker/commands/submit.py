"""Run `train` as a Ray job, uploading only code.

For example: kingmaker submit train joint --data data/lake --workers 2.
Without --address, a head is started on loopback with token authentication, and stopped afterwards.
"""

import argparse
import os

from kingmaker.config import Config, load_config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--address",
        default=os.environ.get("RAY_API_SERVER_ADDRESS"),
        metavar="URL",
        help="a Ray job server, such as http://127.0.0.1:8265; default: RAY_API_SERVER_ADDRESS",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="train ...")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.cli import parser
    from kingmaker.pipelines.base.paths import absolute
    from kingmaker.training.cluster.submit import submit
    from kingmaker.training.registry.tracking import tracking_uri

    if args.command[:1] != ["train"]:
        raise KingmakerError("give a train command to submit: kingmaker submit train joint --data LAKE")
    job = parser().parse_args(args.command)
    recipe, overrides = job.config or args.config, [*args.set, *job.set]
    config = load_config(recipe, overrides)
    # The job starts in another folder, which Ray deletes afterwards.
    paths = {"heroes": config.heroes}
    if not args.address:  # another machine may not let the job make this one's folders
        paths |= {"train.checkpoints": config.train.checkpoints, "ray.logs": config.ray.logs}
    overrides += [f"{key}={absolute(path)}" for key, path in paths.items() if path]
    replaced = argparse.ArgumentParser(add_help=False)
    for option in ("--data", "--from", "--config"):
        replaced.add_argument(option)
    _, command = replaced.parse_known_args(args.command)
    command += ["--data", absolute(job.data), *(f"--set={override}" for override in overrides)]
    if job.start:
        command += ["--from", absolute(job.start) if os.path.exists(job.start) else job.start]
    submit(command, recipe, args.address or None, config.ray, tracking_uri())

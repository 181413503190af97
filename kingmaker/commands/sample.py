"""Make another sample set from a lake's stored ticks.

Give the recipe with --config or --set sampling.KEY=VALUE, then train on it with `train policy --samples NAME`.
"""

from argparse import ArgumentParser, Namespace

from kingmaker.config import Config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", required=True, metavar="LAKE")
    parser.add_argument("--name", required=True, help="the new set's name; a set of that name is replaced")


def run(args: Namespace, config: Config) -> None:
    from kingmaker.pipelines.jobs.sample import sample
    from kingmaker.pipelines.jobs.spark import spark_runner

    with spark_runner(config.spark) as runner:
        print(sample(args.data, args.name, config.sampling, runner))

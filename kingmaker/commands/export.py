"""Save a policy with torch.export, to run with PyTorch alone."""

import argparse
from pathlib import Path

from kingmaker.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.pt2")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the champion of --game")
    parser.add_argument("--game")
    parser.add_argument("--mode", default="5v5")
    parser.add_argument("--hero", help="an id or a name, for the policy of one hero")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.api.output import Output
    from kingmaker.pipelines.games.heroes import HeroNames
    from kingmaker.training.policy.export import export
    from kingmaker.training.policy.model import Policy
    from kingmaker.training.registry.loading import load_model

    out = Output(args.out, args.model, config.heroes, suffixes=(".pt2",))
    hero = HeroNames(args.game, config.heroes).id(args.hero) if args.hero and args.game else None
    policy = load_model("policy", args.model, args.game, args.mode, hero)
    assert isinstance(policy, Policy)
    with out.replacing() as partial:
        export(policy, partial)
    print(args.out)

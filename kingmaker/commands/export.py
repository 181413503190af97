"""Save a policy with torch.export, to run with PyTorch alone."""

import argparse
from pathlib import Path

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.pt2")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the champion of --game")
    parser.add_argument("--game")
    parser.add_argument("--mode", default="5v5")
    parser.add_argument("--hero", help="an id or a name, for the policy of one hero")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.pipelines.games.heroes import HeroNames
    from kingmaker.training.policy.export import export
    from kingmaker.training.policy.model import Policy
    from kingmaker.training.registry.loading import load_model

    if args.out.suffix != ".pt2":
        raise KingmakerError(f"--out must name a .pt2 file, not {args.out}")
    hero = HeroNames(args.game, config.heroes).id(args.hero) if args.hero and args.game else None
    policy = load_model("policy", args.model, args.game, args.mode, hero)
    assert isinstance(policy, Policy)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    export(policy, args.out)
    print(args.out)

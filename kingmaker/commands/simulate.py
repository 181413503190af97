"""Write simulated matches between scripted players, to use as anyone's dumps."""

import argparse

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--matches", type=int, required=True, metavar="N")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument(
        "--format",
        choices=("ticks", "coarse", "kaiwu"),
        default="ticks",
        help="tick dumps (default), dumps with a tick every 30 s for the joint model, or Kaiwu logs",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first match; each next one adds 1 (default 0)")


def run(args: argparse.Namespace, config: Config) -> None:
    if args.matches < 1 or args.seed < 0:
        raise KingmakerError("--matches must be 1 or more, and --seed 0 or more")
    import numpy as np

    from kingmaker.api.output import refuse_lake
    from kingmaker.arena.simulate import simulate

    refuse_lake(args.out)
    t_ms, winners = np.transpose(simulate(args.matches, args.out, args.format, args.seed, config.arena))
    minutes = t_ms / 60_000
    print(
        f"Wrote {args.matches:,} simulated matches of {config.arena.players} players to {args.out}: "
        f"median {np.median(minutes):.1f} minutes ({minutes.min():.1f} to {minutes.max():.1f}), "
        f"blue won {np.mean(winners == 0):.0%}."
    )

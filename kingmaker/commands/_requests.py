"""The arguments that `train` and `evaluate` share, and the request that they make."""

import argparse
import dataclasses
import re
from datetime import date
from typing import TYPE_CHECKING

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS

if TYPE_CHECKING:
    from kingmaker.training.engine.task import Request


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--data", required=True, metavar="LAKE", help="a lake or, for the rating, a scoreboard")
    parser.add_argument("--game", help="needed when the lake holds several")
    parser.add_argument("--mode", help="1v1, 3v3 or 5v5; needed when the lake holds several")
    parser.add_argument("--patch", help="only the matches of this patch")
    parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only from this day")
    parser.add_argument("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only up to this day")
    parser.add_argument("--samples", default="default", metavar="NAME", help="the policy's sample set")
    parser.add_argument("--hero", action="extend", nargs="+", default=[], help="ids or names, for one policy per hero")


def requests_of(args: argparse.Namespace, config: Config) -> list["Request"]:
    """One request, or one for each hero."""

    from kingmaker.pipelines.lake.selection import Selection
    from kingmaker.training.engine.task import Request

    request = Request(
        kind=args.kind,
        data=args.data,
        settings=getattr(config, args.kind),
        train=config.train,
        selection=Selection(game=args.game, mode=args.mode, patch=args.patch, since=args.since, until=args.until),
        samples=args.samples,
        hero_list=config.heroes,
        slow_baselines=args.slow,
    )
    if not args.hero:
        return [request]
    if args.kind != "policy":
        raise KingmakerError(f"--hero is for the policy; the {args.kind} model covers every hero")
    names = request.lake.hero_names(request.game, config.heroes)
    typed = [hero.strip() for text in args.hero for hero in re.split("[,，、]", text) if hero.strip()]
    return [dataclasses.replace(request, hero=hero) for hero in dict.fromkeys(map(names.id, typed))]

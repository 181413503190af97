"""The arguments that `train`, `evaluate`, `compare` and `monitor` share, and the request that they make."""

import argparse
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kingmaker.commands._tables import add_date_arguments
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS

if TYPE_CHECKING:
    from kingmaker.training.engine.task import Request


def add_request_arguments(parser: argparse.ArgumentParser, kinds: Sequence[str] = KINDS) -> None:
    if kinds:
        parser.add_argument("kind", choices=kinds)
    parser.add_argument("--data", required=True, metavar="LAKE", help="a lake or, for the rating, a scoreboard")
    parser.add_argument("--game", help="needed when the lake holds several")
    parser.add_argument("--mode", help="1v1, 3v3 or 5v5; needed when the lake holds several")
    parser.add_argument("--patch", help="only the matches of this patch")
    add_date_arguments(parser)
    parser.add_argument("--samples", default="default", metavar="NAME", help="the policy's sample set")
    parser.add_argument("--hero", nargs="+", default=[], help="ids or names, for one policy per hero")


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
        slow_baselines=getattr(args, "slow", False),
        holdout_days=config.registry.holdout_days,
    )
    if not args.hero:
        return [request]
    if args.kind != "policy":
        raise KingmakerError(f"--hero is for the policy; the {args.kind} model covers every hero")
    names = request.lake.hero_names(request.game, config.heroes)
    typed = [hero.strip() for text in args.hero for hero in re.split("[,，、]", text) if hero.strip()]
    return [request.changed(hero=hero) for hero in dict.fromkeys(map(names.id, typed))]


def request_of(args: argparse.Namespace, config: Config) -> "Request":
    request, *others = requests_of(args, config)
    if others:
        raise KingmakerError("only `train` takes several heroes; give one --hero at a time")
    return request


def uri_of(given: str | None, request: "Request") -> str:
    """`given`, with an alias spelt out. None is the champion, and a hero with no policy has that of all heroes."""
    from kingmaker.pipelines.base.progress import notice
    from kingmaker.training.registry.loading import CHALLENGER, CHAMPION, has_champion, model_name

    if given is not None and given not in (CHAMPION, CHALLENGER):
        return given
    hero = request.hero
    if hero is not None and not has_champion(request.kind, request.game, request.mode, hero):
        notice(f"Hero {hero} has no policy of its own, so the one for all heroes is used")
        hero = None
    return f"models:/{model_name(request.kind, request.game, request.mode, hero)}@{given or CHAMPION}"

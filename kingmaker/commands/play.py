"""Let a policy control a team in the arena, and report how often it wins."""

import argparse
import json

from kingmaker.arena.config import PLAY_SEED
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    levels = "novice|mixed|expert|rush|URI"
    parser.add_argument("--matches", type=int, required=True, metavar="N")
    parser.add_argument("--model", metavar=levels, help="a policy or scripted players (default: the champion policy)")
    parser.add_argument("--against", metavar=levels, help="the opponent (default: mixed)")
    parser.add_argument("--round-robin", nargs="+", metavar=levels, help="rank these: each pair plays N matches")
    parser.add_argument("--seed", type=int, default=PLAY_SEED, help="of the first match (default %(default)s)")
    parser.add_argument("--save", metavar="DIR", help="write each match there as a tick dump")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace, config: Config) -> None:
    if args.matches < 1 or args.seed < 0:
        raise KingmakerError("--matches must be 1 or more, and --seed 0 or more")
    if args.round_robin and (args.model or args.against or args.save):
        raise KingmakerError("--round-robin names all who play, and takes no --model, --against or --save")
    from kingmaker.api.output import refuse_lake
    from kingmaker.arena.contest import Contestant, Score, contest
    from kingmaker.arena.round_robin import Standings, round_robin

    if args.save:
        refuse_lake(args.save)
    result: Score | Standings
    if args.round_robin:
        result = round_robin(list(map(Contestant.named, args.round_robin)), args.matches, args.seed, config.arena)
    else:
        model, against = Contestant.named(args.model), Contestant.named(args.against or "mixed")
        result = contest(model, against, args.matches, args.seed, config.arena, args.save)
    print(json.dumps(result.figures()) if args.json else result)

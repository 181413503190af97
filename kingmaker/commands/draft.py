"""What each side of a draft will do next, the win chance so far, and the best next picks.

Give heroes by id or by English or Chinese name, with spaces or commas between them; quote a name that has a space.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from kingmaker.commands._tables import add_language_argument
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError

if TYPE_CHECKING:
    from kingmaker.analysis.draft import Advice
    from kingmaker.report.words import Words

_LISTS = {
    "blue": "blue's picks so far",
    "red": "red's picks so far",
    "ban": "heroes that neither side may pick, in the order banned",
    "blue-used": "heroes that blue has used earlier in the series",
    "red-used": "heroes that red has used earlier in the series",
    "among": "suggest only these, such as one player's pool",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, text in _LISTS.items():
        parser.add_argument(f"--{name}", nargs="+", default=[], metavar="HERO", help=text)
    parser.add_argument("--data", metavar="LAKE", help="earlier drafts, to forecast each side's next pick and ban")
    for side in ("blue", "red"):
        parser.add_argument(f"--{side}-team", metavar="TEAM", help=f"who plays {side}, for its habits; needs --data")
    parser.add_argument("--first", choices=("blue", "red"), default="blue", help="who picks first (%(default)s)")
    parser.add_argument("--game", help="default: the model's game, or else hok")
    parser.add_argument("--mode", default="5v5", help="1v1, 3v3 or 5v5 (%(default)s)")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the game's champion")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="heroes to show in each list (%(default)s)")
    add_language_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker import load_model
    from kingmaker.analysis.draft import Question, advise
    from kingmaker.pipelines.base.grouping import grouped
    from kingmaker.report.words import Words

    if args.top < 0:
        raise KingmakerError(f"--top must be 0 or more, not {args.top}")
    model, words = load_model("joint", args.model, game=args.game, mode=args.mode), Words(args.language, config.heroes)
    lists = args.blue, args.red, args.ban, args.blue_used, args.red_used, args.among
    advice = advise(model, Question(*lists, args.blue_team, args.red_team, args.first), args.data, words)
    picks, likely = (
        [own[: args.top] for own in grouped(table.to_pylist(), lambda row: (row["team"], row.get("kind"))).values()]
        for table in (advice.picks, advice.likely)
    )
    if args.json:
        shown = {"picks": list(chain(*picks)), "likely": list(chain(*likely))}
        print(json.dumps(advice._asdict() | shown, ensure_ascii=False))
    else:
        print("\n\n".join(_blocks(advice, picks, likely, model.spec.game, words)))


def _blocks(advice: "Advice", picks: list[list], likely: list[list], game: str, words: "Words") -> Iterator[str]:
    """What can be known comes first: line-ups alone predict little."""
    from kingmaker.pipelines.base.progress import text_table
    from kingmaker.report.words import signed

    sides, comma = dict(zip(("blue", "red"), words.sides(game), strict=True)), words.phrases["comma"]
    if advice.turn:
        turn = words(f"draft.to_{advice.turn['kind']}", team=sides[advice.turn["team"]])
        yield words.sentences([turn, *[words("draft.deny", heroes=comma.join(advice.deny))] * bool(advice.deny)])
    for own in filter(None, likely):
        title = words(f"draft.next_{own[0]['kind']}", team=sides[own[0]["team"]])
        rows: list[tuple] = [(row["hero_name"], f"{row['probability']:.0%}") for row in own]
        yield text_table(rows, (title, words("draft.chance")))
    if (blue := advice.blue_win_probability) is None:
        yield str(advice.why)
        return
    yield "\n".join(
        f"{words('page.swing_chance', team=side)}: {chance:.1%}  {comma.join(heroes)}".rstrip()
        for side, chance, heroes in zip(sides.values(), (blue, 1 - blue), (advice.blue, advice.red), strict=True)
    )
    for own in filter(None, picks):
        rows = [
            (row["hero_name"], f"{row['win_probability']:.1%}", signed(100 * row["change"], 1) + "%", position)
            for row in own
            for position in [row["position"] and words.position(game, row["position"])]
        ]
        headers = [words(f"page.{key}", team=sides[own[0]["team"]]) for key in ("best_next", "swing_chance", "change")]
        yield text_table(rows, [*headers, words("draft.position")])

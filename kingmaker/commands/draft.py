"""The win chance of a full or partial line-up, and each side's best next picks.

Give heroes by id or by English or Chinese name, with spaces or commas between them; quote a name that has a space.
"""

import argparse
import json
from typing import TYPE_CHECKING

from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.report import LANGUAGES, language_of

if TYPE_CHECKING:
    from kingmaker.analysis.draft import Advice

_LISTS = {
    "blue": "blue's picks so far",
    "red": "red's picks so far",
    "ban": "heroes that neither side may pick",
    "blue-used": "heroes that blue has used earlier in the series",
    "red-used": "heroes that red has used earlier in the series",
    "among": "suggest only these, such as one player's pool",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, text in _LISTS.items():
        parser.add_argument(f"--{name}", action="extend", nargs="+", default=[], metavar="HERO", help=text)
    parser.add_argument("--game", help="default: the model's game, or else hok")
    parser.add_argument("--mode", default="5v5", help="1v1, 3v3 or 5v5 (%(default)s)")
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the game's champion")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="picks to show for each side (%(default)s)")
    parser.add_argument("--language", "--lang", type=language_of, choices=LANGUAGES, default="en")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace, config: Config) -> None:

    from kingmaker import load_model
    from kingmaker.analysis.draft import Question, advise
    from kingmaker.pipelines.match.model import SIDES

    if args.top < 0:
        raise KingmakerError(f"--top must be 0 or more, not {args.top}")
    model = load_model("joint", args.model, game=args.game, mode=args.mode)
    question = Question(args.blue, args.red, args.ban, args.blue_used, args.red_used, args.among)
    advice = advise(model, question, config.heroes, args.language)
    picks = [[pick for pick in advice.picks.to_pylist() if pick["team"] == side][: args.top] for side in SIDES]
    if args.json:
        print(json.dumps(advice._asdict() | {"picks": picks[0] + picks[1]}, ensure_ascii=False))
    else:
        print(_text(advice, picks, model.spec.game, args.language))


def _text(advice: "Advice", picks: list[list[dict]], game: str, language: str) -> str:
    from kingmaker.pipelines.base.progress import text_table
    from kingmaker.report.words import Words, signed

    words = Words(language)
    sides, chances = words.sides(game), (advice.blue_win_probability, 1 - advice.blue_win_probability)
    lines = [
        f"{words('page.swing_chance', team=side)}: {chance:.1%}  {words.phrases['comma'].join(heroes)}".rstrip()
        for side, chance, heroes in zip(sides, chances, (advice.blue, advice.red), strict=True)
    ]
    for side, own in zip(sides, picks, strict=True):
        if own:
            rows = [
                (each["hero_name"], f"{each['win_probability']:.1%}", signed(100 * each["change"], 1) + "%")
                for each in own
            ]
            headers = (words("page.best_next", team=side), words("page.swing_chance", team=side), words("page.change"))
            lines += ["", text_table(rows, headers)]
    return "\n".join(lines)

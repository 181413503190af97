"""`kingmaker evaluate draft`, which needs a lake and no model."""

import argparse
import json

from kingmaker.pipelines.base.errors import KingmakerError


def evaluate_draft(args: argparse.Namespace) -> None:
    from kingmaker.analysis.draft_forecast import History, evaluate_drafts
    from kingmaker.pipelines.base.progress import text_table
    from kingmaker.pipelines.lake.selection import Selection

    if args.model or args.folds or args.sizes or args.out or args.hero or args.split != "test":
        raise KingmakerError(
            "`evaluate draft` fits its own forecasts, forward in time; it takes only a choice of matches"
        )
    selection = Selection(game=args.game, mode=args.mode, patch=args.patch, since=args.since, until=args.until)
    figures = evaluate_drafts(History(args.data, selection))
    if args.json:
        print(json.dumps(figures, indent=2))
        return
    print(f"The {figures['choices']:,} picks and bans of the last {figures['matches']:,} {figures['game']} drafts\n")
    rows = [
        (name.replace("_", " "), f"{own['top_5']:.1%}", f"{own['top_1']:.1%}", own["log_loss"])
        for name, own in ({"Kingmaker": figures} | figures["baselines"]).items()
    ]
    print(text_table(rows, ("", "in the top five", "first", "log loss")))

"""Score a model beside its baselines, on matches that it was not trained on."""

import argparse
import importlib
import json
import tempfile
from pathlib import Path

from kingmaker.commands._requests import add_request_arguments, request_of, uri_of
from kingmaker.config import Config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser, kinds=(*KINDS, "draft"))
    parser.add_argument("--model", metavar="URI", help="an MLflow URI or a folder; default: the champion")
    parser.add_argument("--split", choices=("test", "validation", "all"), default="test")
    parser.add_argument("--slow", action="store_true", help="also fit the slow baselines")
    parser.add_argument("--folds", type=int, metavar="N", help="cross-validate: refit on N folds of matches")
    parser.add_argument("--sizes", type=int, nargs="+", default=[], metavar="N", help="with --folds: a learning curve")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also save the figures, plots and model card here")


def run(args: argparse.Namespace, config: Config) -> None:
    if args.kind == "draft":
        print(_drafts(args))
        return
    from kingmaker.api.output import Output, refuse_lake
    from kingmaker.pipelines.base.progress import notice
    from kingmaker.training.engine.evaluation import as_json, evaluate, save_evaluation
    from kingmaker.training.registry.loading import load_model

    if args.out:
        refuse_lake(args.out)
    request = request_of(args, config)
    if args.folds is None and not args.sizes:
        model = load_model(args.kind, uri_of(args.model, request), request.game, request.mode)
        evaluation = evaluate(model, request, args.split)
    elif args.kind == "rating" or args.model or args.folds is None or (args.sizes and args.kind != "joint"):
        raise KingmakerError("--folds refits the joint model or the policy, with no --model; --sizes is for the first")
    else:
        task = importlib.import_module(f"kingmaker.training.{args.kind}.cross_validation")
        evaluation = task.cross_validate(request, args.folds, *([args.sizes] if args.sizes else []))
    if args.json and "warning" in evaluation.figures:
        notice(evaluation.figures["warning"])
    print(as_json(evaluation) if args.json else evaluation.text)
    if args.out:
        with tempfile.TemporaryDirectory() as scratch:
            save_evaluation(evaluation, Path(scratch))
            for file in Path(scratch).iterdir():
                out = Output(args.out / file.name, args.data, config.heroes, suffixes=[file.suffix])
                out.write_bytes(file.read_bytes())


def _drafts(args: argparse.Namespace) -> str:
    """This needs a lake, and no model."""
    from kingmaker.analysis.draft_forecast import History, evaluate_drafts
    from kingmaker.pipelines.base.progress import text_table
    from kingmaker.pipelines.lake.selection import Selection

    if args.model or args.folds or args.sizes or args.out or args.hero or args.split != "test":
        raise KingmakerError("`evaluate draft` fits its own forecasts, forward in time; give only a choice of matches")
    figures = evaluate_drafts(History(args.data, Selection(args.game, args.mode, args.patch, args.since, args.until)))
    if args.json:
        return json.dumps(figures, indent=2)
    rows = [
        (name.replace("_", " "), f"{own['top_5']:.1%}", f"{own['top_1']:.1%}", own["log_loss"])
        for name, own in ({"Kingmaker": figures} | figures["baselines"]).items()
    ]
    heading = "The {choices:,} picks and bans of the last {matches:,} {game} drafts".format_map(figures)
    return f"{heading}\n\n{text_table(rows, ('', 'in the top five', 'first', 'log loss'))}"

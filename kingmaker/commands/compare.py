"""Compare two models on the same held-out matches, as a promotion does.

Each is an MLflow URI, a folder, `champion`, `challenger`, `starter` or `published`; or a trial, which is fitted here
and not registered: settings such as "joint.role=false train.steps=200", a recipe.yaml, or `trial` for those of --set.
"""

import argparse
import os
import re
from typing import TYPE_CHECKING

from kingmaker.commands._requests import add_request_arguments, request_of, uri_of
from kingmaker.config import Config, load_config
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training import KINDS

if TYPE_CHECKING:
    from kingmaker.training.registry.provenance import Contender

_NAMES = ("champion", "challenger", "starter", "published")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="in the champion's place")
    parser.add_argument("b", metavar="B", help="in the challenger's place")
    add_request_arguments(parser, kinds=())
    parser.add_argument("--kind", choices=KINDS, help="default: that of A and B, or of their settings, or else joint")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace, config: Config) -> None:
    from kingmaker.training.engine.evaluation import json_line
    from kingmaker.training.registry.gate import compare
    from kingmaker.training.registry.provenance import Contender, trial

    trials = {given: settings for given in (args.a, args.b) if (settings := _trial_settings(given, args))}
    stored = {given: Contender.at(given) for given in (args.a, args.b) if given not in (*trials, *_NAMES)}
    _complete(args, list(stored.values()), list(trials.values()))
    request = request_of(args, config)

    def contender(given: str) -> "Contender":
        if given in trials:
            return trial(given, request_of(args, trials[given]), config.ray.gpu)
        return stored[given].fitting(request) if given in stored else Contender.load(uri_of(given, request), request)

    both = {given: contender(given) for given in sorted({args.a, args.b}, key=trials.__contains__)}  # trials last
    pairing = compare(both[args.a], both[args.b], request, config.registry)
    if pairing.rows.empty:
        raise KingmakerError(f"outside its test split, {args.data} has no match to score that neither was trained on")
    print(json_line(pairing.figures()) if args.json else pairing.text())


def _trial_settings(given: str, args: argparse.Namespace) -> Config | None:
    if given.endswith((".yaml", ".yml")) and "=" not in given:
        return load_config(given, args.set)
    if given == "trial" or (re.match(r"\s*\w+\.[\w.]+=", given) and not os.path.exists(given)):
        return load_config(args.config, [*args.set, *given.split()] if "=" in given else args.set)
    return None


def _complete(args: argparse.Namespace, stored: list["Contender"], trials: list[Config]) -> None:
    """The kind, game, mode and hero that were not given, from what is compared."""
    tried = [kind for each in trials for kind in KINDS if getattr(each, kind) != getattr(Config(), kind)]
    hints = [each.model.kind for each in stored] + ["rating"] * ("published" in (args.a, args.b))
    hints += ["policy"] * bool(args.hero) + (tried if len(set(tried)) == 1 else [])
    args.kind = args.kind or (hints[0] if hints else "joint")
    for spec in (each.model.spec for each in stored):
        args.game, args.mode = args.game or spec.game, args.mode or spec.mode
        args.hero = args.hero or [str(spec.hero)] * (spec.hero is not None)

"""The policy's evaluation as figures, text, a model card and a plot."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.games.heroes import HeroNames
from kingmaker.pipelines.match.scenes import SCENES
from kingmaker.training.engine.task import Evaluation
from kingmaker.training.policy import metrics
from kingmaker.training.policy.metrics import MEASURES, POLICY
from kingmaker.training.policy.model import Policy

HEROES_SHOWN = 20  # in the text; the JSON has all


def evaluation(totals: pd.DataFrame, model: Policy, names: HeroNames, folds: int | None) -> Evaluation:
    own = totals[totals["by"] == POLICY]
    figures = metrics.figures(own)
    others = [name for name in totals["by"].unique() if name != POLICY]
    figures |= {
        "matches": own["match_id"].nunique(),
        "folds": folds,
        "baselines": {name: metrics.figures(totals[totals["by"] == name]) for name in others},
        "gains": {name: {head: metrics.gain(totals, name, head) for head in figures["heads"]} for name in others},
        "scenes": {scene: metrics.figures(rows) for scene in SCENES if len(rows := own[own["scene"] == scene])},
        "heroes": {str(hero): metrics.figures(rows) for hero, rows in own.groupby("hero")},
    }
    summary = "\n\n".join([_opening(figures), _heads(figures), _against_baselines(figures)])
    played = sorted(figures["heroes"].items(), key=lambda item: -item[1]["heads"]["action"]["rows"])[:HEROES_SHOWN]
    slices = [
        _slices("scene", figures["scenes"], figures),
        _slices("hero", {names.name(int(h)): f for h, f in played}, figures),
    ]
    text = "\n\n".join([summary, *slices])
    return Evaluation(figures, text, _card(model, summary), {"gains": partial(_plot, figures)}, summary)


def _opening(figures: dict[str, Any]) -> str:
    how = f", each scored by a policy trained without it ({figures['folds']} folds)" if figures["folds"] else ""
    return (
        f"{figures['heads']['action']['rows']:,} samples of {figures['matches']:,} matches{how}, on the natural mix.\n"
        "Distances are in the game's units and angles in degrees."
    )


def _heads(figures: dict[str, Any]) -> str:
    rows = [[head, each["rows"], *map(each.get, MEASURES)] for head, each in figures["heads"].items()]
    return text_table(rows, ["head", "samples", "log loss", "accuracy", "top 5", "distance", "angle"], 3)


def _against_baselines(figures: dict[str, Any]) -> str:
    rows = []
    for head in figures["heads"]:
        for name, baseline in figures["baselines"].items():
            theirs, gain = baseline["heads"][head], figures["gains"][name][head]
            interval = None if gain["low"] is None else f"{gain['low']:.1%} to {gain['high']:.1%}"
            rows.append([head, name, theirs["log_loss"], theirs["accuracy"], f"{gain['gain']:.1%}", interval])
    headers = ["head", "baseline", "log loss", "accuracy", "policy's loss is lower by", "95% interval"]
    return text_table(rows, headers, 3)


def _slices(title: str, slices: dict[str, Any], figures: dict[str, Any]) -> str:
    def shown(head: dict[str, float] | None) -> str | None:
        return None if head is None else f"{head['log_loss']:.2f} / {head['accuracy']:.0%}"

    rows = [
        [name, each["heads"]["action"]["rows"], *(shown(each["heads"].get(head)) for head in figures["heads"])]
        for name, each in slices.items()
    ]
    return f"Log loss / accuracy by {title}\n" + text_table(rows, [title, "samples", *figures["heads"]])


def _card(model: Policy, summary: str) -> str:
    spec = model.spec
    plays = f"any of {len(spec.heroes)} heroes, or an unknown one" if spec.hero is None else f"hero {spec.hero}"
    return (
        f"# Imitation policy for {spec.game} {spec.mode}\n\n"
        f"It plays {plays}, from what the player could see {spec.delay_ms} ms earlier. It has "
        f"{sum(each.numel() for each in model.parameters()):,} weights and learnt from "
        f"{len(model.trained_on):,} matches.\n\n"
        f"It only takes actions that it saw: {', '.join(spec.actions)}. The figures below measure how well it predicts "
        "recorded players, not how well it plays. These matches also chose its stopping point and calibration.\n\n"
        f"```\n{summary}\n```\n"
    )


def _plot(figures: dict[str, Any]) -> Figure:
    heads = list(figures["heads"])
    figure = Figure(figsize=(7, 1.2 + 0.6 * len(heads)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(figures["gains"])
    for place, (name, gains) in enumerate(figures["gains"].items()):
        rows = [row + place * height - 0.4 + height / 2 for row in range(len(heads))]
        axes.barh(rows, [100 * gains[head]["gain"] for head in heads], height, label=name)
        for row, gain in zip(rows, gains.values(), strict=True):
            if gain["low"] is not None:
                axes.hlines(row, 100 * gain["low"], 100 * gain["high"], "black", linewidth=1)
    axes.set_yticks(range(len(heads)), heads)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("Policy's log loss under the baseline's (%), with 95% interval")
    axes.legend(title="baseline")
    return figure

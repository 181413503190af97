"""The joint model's figures as plots."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kingmaker.training.joint.card import Figures
from kingmaker.training.joint.comparison import TITLES

FEW_MATCHES = 0.04  # of those that start; later minutes are not drawn
BASELINES = {
    "gold": "#e69f00",
    "lightgbm_all": "#009e73",
    "logistic_all": "#cc79a7",
    "starter": "#56b4e9",
    "paper": "#777777",
}
OURS = "#0072b2"


def drawings(figures: Figures) -> dict[str, Callable[[], Figure]]:
    """Those that the figures allow, by file stem."""
    timed = not figures["line_ups_only"] and len(figures["by_minute"]) > 1
    plots = {
        "by-minute": (by_minute, timed),
        "reliability": (reliability, True),
        "group-weights": (group_weights, timed and "group_weights" in figures),
        "pairs": (pairs, figures.get("synergies") or figures.get("counters")),
        "power-curves": (power_curves, timed and figures.get("power_curves")),
    }
    return {stem: partial(draw, figures) for stem, (draw, allowed) in plots.items() if allowed}


def _panels(count: int, width: float = 5.5) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * count, 4), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _with_enough_matches(rows: list[Figures]) -> list[Figures]:
    return [row for row in rows if row["matches"] >= FEW_MATCHES * rows[1]["matches"]]


def _series(figures: Figures) -> list[tuple[str, str, Figures]]:
    baselines = figures["baselines"]
    shown = [(TITLES[name], colour, baselines[name]) for name, colour in BASELINES.items() if name in baselines]
    return [*shown, (TITLES["model"], OURS, figures)]


def _label(name: str, hero: int) -> str:
    """Matplotlib's own font has no Chinese, and takes dollar signs for mathematics."""
    return name.replace("$", r"\$") if name.isascii() else f"hero {hero}"


def by_minute(figures: Figures) -> Figure:
    figure, panels = _panels(2)
    for panel, key in zip(panels, ("log_loss", "accuracy"), strict=True):
        for title, colour, scores in _series(figures):
            rows = _with_enough_matches(scores["by_minute"])
            minutes = [row["minute"] for row in rows]
            panel.plot(minutes, [row[key] for row in rows], color=colour, label=title, lw=2 if colour == OURS else 1.2)
        low, high = np.array([row["intervals"][key] for row in rows]).T
        panel.fill_between(minutes, low, high, color=OURS, alpha=0.12, lw=0)
        panel.set(xlabel="minute", ylabel=key.replace("_", " "))
    panels[1].yaxis.set_major_formatter(PercentFormatter(1, 0))
    panels[0].legend(frameon=False, fontsize=8)
    return figure


def reliability(figures: Figures) -> Figure:
    figure, (panel,) = _panels(1, 4.5)
    panel.plot([0, 1], [0, 1], color="black", lw=0.6)
    for title, colour, scores in _series(figures):
        points = np.array([(row["predicted"], row["won"]) for row in scores["reliability"]])
        panel.plot(*points.T, "o-", color=colour, label=title, ms=3, lw=2 if colour == OURS else 1)
    panel.set(xlabel="blue's predicted chance", ylabel="share that blue won")
    panel.legend(frameon=False, fontsize=7)
    return figure


def group_weights(figures: Figures) -> Figure:
    figure, (panel,) = _panels(1, 7)
    rows, groups = _with_enough_matches(figures["group_weights"]), figures["groups"]
    panel.stackplot([row["minute"] for row in rows], [[row[group] for row in rows] for group in groups], labels=groups)
    panel.set(xlabel="minute", ylabel="share of the contributions", xmargin=0, ylim=(0, 1))
    panel.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(frameon=False, loc="outside right center", reverse=True)
    return figure


def pairs(figures: Figures) -> Figure:
    figure, panels = _panels(2)
    for panel, kind, word in zip(panels, ("synergies", "counters"), ("with", "against"), strict=True):
        rows = figures[kind][::-1]
        labels = [f" {word} ".join(map(_label, row["names"], row["heroes"])) for row in rows]
        panel.barh(range(len(rows)), [row["log_odds"] for row in rows], tick_label=labels or None, color=OURS)
        panel.set(title=f"Strongest {kind}", xlabel="log-odds before the game")
    return figure


def power_curves(figures: Figures) -> Figure:
    figure, (panel,) = _panels(1, 7)
    curves = sorted(figures["power_curves"], key=lambda curve: curve["log_odds"][-1] - curve["log_odds"][0])
    for curve in curves:
        panel.plot(curve["minutes"], curve["log_odds"], color="#cccccc", lw=0.4)
    for curve in curves[::-1] if len(curves) <= 8 else curves[:-5:-1] + curves[3::-1]:
        panel.plot(curve["minutes"], curve["log_odds"], lw=1.8, label=_label(curve["name"], curve["hero"]))
    panel.set(xlabel="minute", ylabel="log-odds over an average hero, all else level", xmargin=0)
    figure.legend(frameon=False, loc="outside right center", title="rising and\nfading most")
    return figure


def learning_curve(curve: list[Figures]) -> Figure:
    figure, (panel,) = _panels(1, 6)
    curve = [point for point in curve if point["training_matches"]] or curve
    sizes = [point["training_matches"] for point in curve]
    for points in zip(*map(_series, curve), strict=False):
        title, colour, _ = points[0]
        panel.plot(sizes, [scores["log_loss"] for *_, scores in points], "o-", color=colour, label=title, ms=4)
    panel.set(xscale="log", xlabel="training matches", ylabel="log loss")
    panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
    panel.legend(frameon=False, fontsize=8)
    return figure

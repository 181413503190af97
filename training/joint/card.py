"""The joint model's figures as text: the terminal's tables and the model card."""

import math
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.games import GAMES
from kingmaker.training.joint.comparison import TITLES
from kingmaker.training.joint.model import Joint

Figures = dict[str, Any]
LINE_UPS_ONLY = "This model was trained on line-ups alone: it predicts only before the game."
_HEADERS = ("", "log loss", "Brier", "AUC", "calib. error", "slope", "accuracy", "the model's gain (95%)")


def identity(model: Joint) -> Figures:
    names = ("game", "mode", "preset", "groups", "line_ups_only")
    return {name: getattr(model.spec, name) for name in names} | {"starter": model.is_starter}


def summary(figures: Figures) -> str:
    low, high = figures["intervals"]["log_loss"]
    heading = (
        f"{GAMES[figures['game']].title} {figures['mode']}, {figures['preset']} preset, on {figures['frames']:,} "
        f"frames of {figures['matches']:,} matches: log loss {figures['log_loss']:.4f} (95%: {low:.4f} to {high:.4f})"
    )
    notes = [LINE_UPS_ONLY] * figures["line_ups_only"] + ["This is the built-in starter."] * figures["starter"]
    return "\n\n".join([heading, *notes, text_table(comparison_rows(figures), _HEADERS)])


def text(figures: Figures) -> str:
    parts = [summary(figures)]
    if len(figures["by_minute"]) > 1:
        parts += [_by_minute(figures), _by_phase(figures), *_curve(figures["curve"])]
    if figures.get("power_curves"):
        parts += [_pairs(figures, "synergies", "with"), _pairs(figures, "counters", "against"), _heroes(figures)]
    return "\n\n".join(parts)


def card(model: Joint, figures: Figures) -> str:
    spec = model.spec
    lines = [
        f"# Joint win-probability model: {GAMES[spec.game].title}, {spec.mode}",
        "It gives blue's chance of winning every 30 s, and each feature group's part in it. The parts show what the "
        "forecast rests on, not what caused the result.",
        *([LINE_UPS_ONLY] if spec.line_ups_only else []),
        f"- Preset: `{spec.preset}`\n"
        f"- Trained on {len(model.trained_on):,} matches, with {len(spec.heroes)} heroes\n"
        f"- Feature groups: {', '.join(spec.groups)}\n"
        f"- Scored on {figures['matches']:,} matches",
        markdown(figures),
        "A hero that it has not seen counts as average, and what a source lacks is inferred from its leads. It knows "
        "nothing of single players. Retrain it after a patch, or for another level of play.",
    ]
    return "\n\n".join(lines) + "\n"


def markdown(figures: Figures) -> str:
    return tabulate(comparison_rows(figures), _HEADERS, "github", floatfmt=".4f", missingval="-")


def comparison_rows(figures: Figures) -> list[Sequence[Any]]:
    baselines = sorted(figures["baselines"].items(), key=lambda item: item[1]["log_loss"])
    return [
        (
            TITLES[name],
            *(_known(scores[key]) for key in ("log_loss", "brier", "auc", "calibration_error")),
            f"{scores['calibration_slope']:.2f}×" if math.isfinite(scores["calibration_slope"]) else None,
            f"{scores['accuracy']:.1%}",
            gain_text(scores["model_gain"]) if "model_gain" in scores else None,
        )
        for name, scores in [("model", figures), *baselines]
    ]


def gain_text(gain: Figures) -> str:
    return "{:+.4f} ({:+.4f} to {:+.4f})".format(gain["log_loss"], *gain["interval"])


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _by_minute(figures: Figures) -> str:
    baseline = "gold" if "gold" in figures["baselines"] else "coin"
    rows = [
        (
            ours["minute"],
            ours["matches"],
            *(_known(ours[key]) for key in ("log_loss", "brier", "auc", "calibration_error")),
            "{:.1%} ({:.0%} to {:.0%})".format(ours["accuracy"], *ours["intervals"]["accuracy"]),
            theirs["log_loss"],
            f"{theirs['accuracy']:.1%}",
        )
        for ours, theirs in zip(figures["by_minute"], figures["baselines"][baseline]["by_minute"], strict=True)
        if ours["matches"] * 50 >= figures["by_minute"][1]["matches"]
    ]
    return text_table(rows, ("minute", "matches", *_HEADERS[1:5], "accuracy", f"{baseline}: log loss", "accuracy"))


def _by_phase(figures: Figures) -> str:
    rows = [
        (
            phase["from_minute"],
            phase["matches"],
            phase["log_loss"],
            "{:.2f} ({:.2f} to {:.2f})".format(phase["calibration_slope"], *phase["intervals"]["calibration_slope"]),
        )
        for phase in figures["by_phase"]
    ]
    return text_table(rows, ("from minute", "matches", "log loss", "calibration slope (95%)"))


def _curve(curve: Figures) -> list[str]:
    if not curve:
        return []
    within, across = (f"{curve[f'correlation_{name}_minutes'] or 0:+.2f}" for name in ("within", "across"))
    return [
        f"The curve's squared moves are {curve['movement']:.2f} times the uncertainty that it resolves. Successive "
        f"moves correlate {within} within a minute and {across} across two. A sound curve has 1, 0 and 0."
    ]


def _pairs(figures: Figures, kind: str, word: str) -> str:
    if not figures[kind]:
        return f"No {kind} stand out from chance in its training matches."
    rows = [(f" {word} ".join(pair["names"]), pair["log_odds"]) for pair in figures[kind]]
    return text_table(rows, (f"strongest {kind}", "log-odds"), 3)


def _heroes(figures: Figures) -> str:
    curves = figures["power_curves"]
    minutes = curves[0]["minutes"]
    marks = sorted({0, len(minutes) // 2, len(minutes) - 1})
    best = {mark: sorted(curves, key=lambda curve: -curve["log_odds"][mark])[:5] for mark in marks}
    columns = [[f"{curve['name']} {curve['log_odds'][mark]:+.2f}" for curve in top] for mark, top in best.items()]
    return text_table(zip(*columns, strict=True), [f"strongest at minute {minutes[mark]}" for mark in marks])

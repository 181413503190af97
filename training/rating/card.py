"""A rating's figures as text, a model card and a plot."""

from functools import partial
from typing import Any

from matplotlib.figure import Figure

from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.match.box_scores import INDICATORS
from kingmaker.training.engine.task import Evaluation
from kingmaker.training.rating.data import Labelled
from kingmaker.training.rating.model import Rating

_LIMITS = (
    "It imitates the in-game rating of the matches that it was fitted on, and is no measure of skill or of cause. "
    "Healing, crowd control and tower damage are in no box score. The game's formula differs between seasons, "
    "and between professional and ranked play: refit on the games that you rate."
)


def evaluation(model: Rating, figures: dict[str, Any], data: Labelled) -> Evaluation:
    title = f"The {model.label} rating of {model.spec.game}, on {figures['rows']:,} rated rows"
    warning = [figures["warning"]] if "warning" in figures else []
    summary = [*warning, title, _errors(figures), _worth(figures), *_advice(model, figures)]
    slices = [
        (f"{name} {label}", each["rows"], each["rmse"])
        for name, labels in figures["slices"].items()
        for label, each in labels.items()
    ]
    details = [text_table(slices, ["slice", "rows", "RMSE"], 3)] if slices else []
    text = "\n\n".join([*summary, *details])
    card = f"# {title}\n\n{_LIMITS}\n\n```\n{text}\n```\n"
    text = "\n\n".join(filter(None, [text, "\n".join(figures.get("left_out", ()))]))
    return Evaluation(figures, text, card, {"ratings": partial(_plot, model, data)}, "\n\n".join(summary))


def _errors(figures: dict[str, Any]) -> str:
    scored = {f"this model ({figures['preset']})": figures}
    if "without_context" in figures:
        scored["  from the seven indicators alone"] = figures["without_context"]
    rows = [
        (name, each["rmse"], "{:.3f} to {:.3f}".format(*each["rmse_interval"]), each["mae"], each["sse"])
        for name, each in (scored | figures["baselines"]).items()
    ]
    return text_table(rows, ["", "RMSE", "95% interval", "mean error", "summed squared error"], 3)


def _worth(figures: dict[str, Any]) -> str:
    columns = [figures[name] for name in ("indicator_weights", "points_per_unit", "a_death_costs")]
    rows = [(name + " (%)" * (at > 2), *(each.get(name) for each in columns)) for at, name in enumerate(INDICATORS)]
    return text_table(rows, ["indicator", "weight", "points for one more", "a death costs this many"], 3)


def _advice(model: Rating, figures: dict[str, Any]) -> list[str]:
    lines = []
    rates = [f"{rate:.2f} {name}" for name in ("kills", "assists") if (rate := figures["a_death_costs"].get(name))]
    if rates:
        lines.append(f"All else equal, a death costs {' or '.join(rates)}.")
    if "scaled_rmse" in figures:
        lines.append(f"The RMSE on the scaled rating is {figures['scaled_rmse']:.4f}.")
    if model.spec.least_squares:
        weights = ",".join(f"{each:.6f}" for each in model.spec.least_squares)
        lines.append("To let `kingmaker etl` or `sample` choose the best games by the least-squares fit, add:")
        lines.append(f"  --set 'sampling.filter.weights=[{weights}]'")
    return ["\n".join(lines)] if lines else []


def _plot(model: Rating, data: Labelled) -> Figure:
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(model.rate(data.lines)[data.rated], data.ratings[data.rated], s=6, alpha=0.4, linewidths=0)
    axes.axline((8, 8), slope=1, color="grey", linewidth=0.8)
    axes.set(xlabel="predicted rating", ylabel="in-game rating")
    return figure

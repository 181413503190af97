"""Evaluating any kind of model on a split, and saving what comes of it."""

from pathlib import Path
from typing import Any

import msgspec

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.training.engine.model import Model
from kingmaker.training.engine.task import Evaluation, Request, task_of


def evaluate(model: Model, request: Request, split: str) -> Evaluation:
    """The kind's evaluation, which then also says how many of the matches the model has already seen."""
    if request.is_file:
        if request.kind != "rating":
            raise KingmakerError(f"{request.data} is a file, but the {request.kind} model needs a lake")
        return task_of(request.kind).evaluate(model, request, None)
    match_ids = request.match_ids(split)
    if not match_ids:
        raise KingmakerError(f"the selection has no {split} matches in {request.data}; try --split all")
    evaluation = task_of(request.kind).evaluate(model, request, match_ids)
    trained = len(model.trained_on.intersection(match_ids))
    tuned = len((model.validated_on - model.trained_on).intersection(match_ids))
    evaluation.figures |= {"split": split, "trained_on_matches": trained, "validated_on_matches": tuned}
    if trained or tuned:
        uses = [f"trained on {trained:,}"] * bool(trained) + [f"validated on {tuned:,}"] * bool(tuned)
        warning = f"The model was {' and '.join(uses)} of these matches, so the figures flatter it."
        evaluation.figures["warning"] = warning
        evaluation.text = f"{warning}\n\n{evaluation.text}"
        evaluation.card += f"\n{warning}\n"
    return evaluation


def json_line(figures: dict[str, Any]) -> str:
    """NaN becomes null."""
    return msgspec.json.encode(figures, enc_hook=lambda value: value.tolist()).decode()


def as_json(evaluation: Evaluation) -> str:
    return msgspec.json.format(json_line(evaluation.figures))


def save_evaluation(evaluation: Evaluation, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    texts = {"figures.json": as_json(evaluation), "evaluation.txt": evaluation.text, "model-card.md": evaluation.card}
    for name, text in texts.items():
        if text:
            (folder / name).write_text(text.rstrip() + "\n", encoding="utf-8")
    for stem, draw in evaluation.plots.items():
        draw().savefig(folder / f"{stem}.png", dpi=110)

"""`make starter`: fits the starter on the training splits of a lake's games, and says how well it carries over."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kingmaker.pipelines.base.progress import text_table
from kingmaker.pipelines.lake.selection import Selection
from kingmaker.training.engine.loader import Stream
from kingmaker.training.engine.loop import fit
from kingmaker.training.engine.plan import Plan
from kingmaker.training.engine.task import Request
from kingmaker.training.joint import baselines, starter
from kingmaker.training.joint.additive import Additive
from kingmaker.training.joint.config import JointConfig
from kingmaker.training.joint.data import Examples, Frames
from kingmaker.training.joint.features import ANCHORS, GameState, read_signals
from kingmaker.training.joint.fit import SCHEDULES
from kingmaker.training.joint.frame_arrays import FrameArrays
from kingmaker.training.joint.metrics import log_losses, scored
from kingmaker.training.joint.model import STARTER, Joint
from kingmaker.training.joint.regressions import Implications

GAMES = ("lol", "dota2")


def fitted(requests: Sequence[Request], game: str) -> Joint:
    """The starter for `game`, from these requests' matches. Each game weighs the same, and no side is favoured."""
    model, parts, implications = _blank(game), [], Implications(len(starter.SIGNALS))
    for request in requests:
        frames, spec = _timelines(request, "train"), _blank(request.game).spec
        tables = list(frames.files())
        parts += [Examples(spec, 1e4 / sum(map(len, tables)))(table) for table in tables]
        for state in (GameState(FrameArrays(table), spec) for table in tables):
            implications.add(state, read_signals(state, starter.SIGNALS), 1e4 / sum(map(len, tables)))
    network = model.network
    assert isinstance(network, Additive)
    network.implied = torch.from_numpy(implications.fitted(np.zeros(network.implied.shape)))
    network.side.requires_grad_(False)
    model.prior.evidence = 1e9
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    fit(Plan(model, Stream.from_columns(rows), schedule=replace(SCHEDULES["default"], steps=400, batch_size=16_384)))
    return model


def _blank(game: str) -> Joint:
    model = Joint.built_in(STARTER, game, "5v5")
    assert model and isinstance(model.network, Additive)
    model.network.centre.copy_(torch.tensor([[1.0], [0.0], [0.0]]))  # so that the file does not depend on itself
    return model


def _timelines(request: Request, *splits: str) -> Frames:
    frames = Frames.of(request, [each for split in splits for each in request.match_ids(split)])
    return frames.only(frames.with_timeline.intersection(frames.match_ids))


def described(centre: Tensor, implied: Tensor) -> dict[str, object]:
    """The inverse of `starter.weights`."""
    pairs = implied.double().unflatten(1, (2, -1)).permute(3, 0, 2, 1).round(decimals=4).tolist()
    regressions = {
        signal: [
            {anchor: pair for bit, (anchor, pair) in enumerate(zip(ANCHORS, own, strict=True)) if known >> bit & 1}
            for known, own in enumerate(pairs[place])
            if known and not known >> ANCHORS.index(signal) & 1
        ]
        for place, signal in enumerate(starter.SIGNALS)
    }
    levels = dict(zip(starter.SIGNALS, centre.double().T.round(decimals=4).tolist(), strict=True))
    return {"weights": levels, "implied": regressions}


def main(lake: str) -> None:
    requests = [
        Request(kind="joint", data=lake, settings=JointConfig(), selection=Selection(game, "5v5")) for game in GAMES
    ]
    network, rows = fitted(requests, GAMES[0]).network, []
    assert isinstance(network, Additive)
    weights = network.centre + network.trends.data * network.spreads
    text = (
        json.dumps(described(weights, network.implied))
        .replace("{", "\n  {")
        .replace(', "implied', ',\n "implied')
        .strip()
    )
    Path(starter.__file__).with_name(starter.FILE).write_text(text + "\n", encoding="utf-8")
    for request in requests:
        held_out = _timelines(request, "validation", "test")
        result = scored(fitted([each for each in requests if each is not request], request.game), held_out)
        train, test = (
            baselines.BaselineInputs.of(each, _blank(request.game).spec)
            for each in (_timelines(request, "train"), held_out)
        )
        everyone = (
            result.logits,
            scored(fitted(requests, request.game), held_out).logits,
            baselines.QUICK["gold"](train, train, test),
        )
        rows.append((request.game, len(held_out.match_ids), *(log_losses(z, result.wins).mean() for z in everyone)))
    print(text_table(rows, ("", "held-out matches", "without this game", "the starter", "gold × time, fitted on it")))


if __name__ == "__main__":
    main(sys.argv[1])

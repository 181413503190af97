"""The context model's features, by the term of the rating that may see them."""

import torch
from torch import Tensor

from training.rating.inputs import AMOUNTS, CONTEXT

# The indicators of each term: fighting (kills, deaths, assists, participation), damage, damage taken and gold.
TERMS = ((0, 1, 2, 6), (3,), (4,), (5,))


def features(box: Tensor, context: Tensor) -> list[list[Tensor]]:
    """Those of each term, then the match's, which every term sees. A feature is NaN if it needs what is unknown."""
    known = dict(zip(CONTEXT, context.unbind(-1), strict=True))
    shares = [_share(box[:, column] / 100, name, known) for column, name in enumerate(AMOUNTS, 3)]
    return [_fighting(box, known), *shares, _match(known)]


def _fighting(box: Tensor, known: dict[str, Tensor]) -> list[Tensor]:
    kills, deaths, assists, participation = box[:, 0], box[:, 1], box[:, 2], box[:, 6] / 100
    counts, takedowns = (kills, deaths, assists), kills + assists
    return [
        *counts,
        *(count.log1p() for count in counts),
        *(count / known["minutes"] for count in counts),
        *((takedowns / floor).log1p() for floor in (deaths.clamp(min=1), deaths + 1)),
        participation,
        *(participation * count / takedowns.clamp(min=1) for count in (kills, assists)),  # shares of the team's kills
        deaths / torch.maximum(known["team_deaths"], deaths).clamp(min=1),
    ]


def _share(share: Tensor, name: str, known: dict[str, Tensor]) -> list[Tensor]:
    team, enemy = known[f"team_{name}"], known[f"enemy_{name}"]
    return [share, (share + 0.01).log(), share * team / known["minutes"], share * team / (team + enemy)]


def _match(known: dict[str, Tensor]) -> list[Tensor]:
    sides = ("team", "enemy")
    return [
        known["minutes"].log(),
        known["won"],
        *(known[f"{side}_{name}"].log1p() for side in sides for name in ("kills", "assists")),
        known["team_deaths"].log1p(),
        *((known[f"{side}_{name}"] / known["minutes"]).log() for side in sides for name in AMOUNTS),
    ]

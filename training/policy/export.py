"""The policy as a `torch.export` program, which runs with PyTorch alone."""

from pathlib import Path

import msgspec
import torch
from torch.export import Dim

from kingmaker.pipelines.match.ticks import ACTIONS
from kingmaker.pipelines.tables.samples import layout
from kingmaker.training.policy.model import Policy

DESCRIPTION = "kingmaker.json"


def export(policy: Policy, path: Path) -> None:
    """The program takes any number of observations and of units. The file also names every input and class."""
    example = tuple(map(torch.from_numpy, layout.Observations.blank(3, layout.MAX_UNITS)))
    dynamic = {name: {0: Dim.DYNAMIC} for name in layout.Observations._fields}
    dynamic["units"][1] = Dim.DYNAMIC
    program = torch.export.export(policy.eval(), example, dynamic_shapes=dynamic)
    program.example_inputs = None  # they would be stored as a pickle
    names = ("SCALE", "HERO_FEATURES", "NEARBY", "BODY", "OWN_FEATURES", "PLANES", "TARGET_KINDS", "CANDIDATE_KINDS")
    description = {"spec": policy.spec, "actions": ACTIONS} | {name.lower(): getattr(layout, name) for name in names}
    with path.open("wb") as file:
        torch.export.save(program, file, extra_files={DESCRIPTION: msgspec.json.encode(description).decode()})

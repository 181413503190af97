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
    shapes = {
        "line_up": (layout.HEROES,),
        "heroes": (layout.HEROES, len(layout.HERO_FEATURES)),
        "nearby": (len(layout.NEARBY), len(layout.BODY)),
        "own": (len(layout.OWN_FEATURES),),
        "units": (layout.MAX_UNITS, 4),
    }
    example = tuple(
        torch.ones(3, *shape, dtype=torch.int32 if name == "line_up" else torch.int16) for name, shape in shapes.items()
    )
    dynamic = {name: {0: Dim.DYNAMIC} for name in shapes} | {"units": {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}}
    program = torch.export.export(policy.eval(), example, dynamic_shapes=dynamic)
    program.example_inputs = None  # they would be stored as a pickle
    names = ("SCALE", "HERO_FEATURES", "NEARBY", "BODY", "OWN_FEATURES", "PLANES", "TARGET_KINDS", "CANDIDATE_KINDS")
    description = {"spec": policy.spec, "actions": ACTIONS} | {name.lower(): getattr(layout, name) for name in names}
    with path.open("wb") as file:
        torch.export.save(program, file, extra_files={DESCRIPTION: msgspec.json.encode(description).decode()})

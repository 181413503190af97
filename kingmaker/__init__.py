"""Win probability, imitation policies and player ratings from MOBA match dumps.

Importing this loads no library; each call imports what it needs.
"""

from kingmaker.api.calls import (
    act,
    draft,
    explain,
    load_model,
    plays,
    predict,
    rate,
    read_match,
    read_matches,
    write_report,
)
from kingmaker.pipelines.base.errors import KingmakerError

__all__ = [
    "KingmakerError",
    "act",
    "draft",
    "explain",
    "load_model",
    "plays",
    "predict",
    "rate",
    "read_match",
    "read_matches",
    "write_report",
]

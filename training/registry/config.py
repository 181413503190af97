"""Settings of the registry."""

from typing import Annotated

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings
from kingmaker.training.engine.config import Count, NotNegative


class RegistryConfig(Settings, frozen=True):
    """The `registry` section."""

    experiment: str = "kingmaker"
    promote: bool = True
    min_matches: Annotated[int, Meta(ge=2)] | None = None  # to promote, or to call drift; None: the kind's own
    # Shares of the loss that a model is compared with.
    margin: NotNegative = 0.015  # by which it may be worse and still count as level
    worst_case: NotNegative = 0.05  # that a retrained champion may lose at the low end of its interval
    holdout_days: Count | None = None

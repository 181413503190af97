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
    margin: NotNegative = 0.01  # the share of a loss by which two losses may differ and still count as level
    holdout_days: Count | None = None

"""Settings of the registry."""

from kingmaker.pipelines.base.settings import Settings


class RegistryConfig(Settings, frozen=True):
    """The `registry` section."""

    experiment: str = "kingmaker"
    promote: bool = True

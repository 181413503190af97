"""Settings of the training loop."""

from pipelines.settings import Settings


class TrainConfig(Settings, frozen=True):
    """The `train` section."""


class RayConfig(Settings, frozen=True):
    """The `ray` section."""


class RegistryConfig(Settings, frozen=True):
    """The `registry` section."""

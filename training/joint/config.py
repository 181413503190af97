"""Settings of the joint model."""

from pipelines.settings import Settings


class JointConfig(Settings, frozen=True):
    """The `joint` section."""

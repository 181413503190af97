"""Settings of the arena."""

from pipelines.settings import Settings


class ArenaConfig(Settings, frozen=True):
    """The `arena` section."""

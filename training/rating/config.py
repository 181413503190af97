"""Settings of the player rating."""

from pipelines.settings import Settings


class RatingConfig(Settings, frozen=True):
    """The `rating` section."""

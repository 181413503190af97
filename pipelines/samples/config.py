"""Settings of the policy's labels and down-sampling."""

from pipelines.settings import Settings


class SamplingConfig(Settings, frozen=True):
    """The `sampling` section."""

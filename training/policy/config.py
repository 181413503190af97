"""Settings of the policy."""

from pipelines.settings import Settings


class PolicyConfig(Settings, frozen=True):
    """The `policy` section."""

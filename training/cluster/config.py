"""Settings of Ray."""

from typing import Annotated

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings
from kingmaker.training.engine.config import Count


class RayConfig(Settings, frozen=True):
    """The `ray` section."""

    enabled: bool = True  # False: train in this process, with no checkpoints
    address: str | None = None  # None: RAY_ADDRESS, else a private cluster on loopback
    workers: Count | None = None  # None: one for each GPU, else for each node, as far as the batch keeps them busy
    gpu: bool | None = None  # None: if the cluster has any
    threads: Count | None = None  # for each worker; None: its share of a node's cores
    max_failures: Annotated[int, Meta(ge=0)] = 3
    logs: str = "data/logs"

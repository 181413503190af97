"""Settings of the training loop, of Ray and of the registry."""

from typing import Annotated, Literal

from msgspec import Meta

from pipelines.settings import Settings

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]


class TrainConfig(Settings, frozen=True):
    """The `train` section. Its fields override those of the same name in a model's own `Schedule`, unless None."""

    seed: Annotated[int, Meta(ge=0)] = 0
    epochs: Positive | None = None
    steps: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: NotNegative | None = None
    validations: Count | None = None
    patience: Count | None = None
    precision: Literal["auto", "float32", "bfloat16"] | None = None
    compile: bool | None = None
    checkpoint_every_s: NotNegative | None = None
    checkpoints: str = "data/checkpoints"


class RayConfig(Settings, frozen=True):
    """The `ray` section."""

    enabled: bool = True  # False: train in this process, with no checkpoints
    address: str | None = None  # None: RAY_ADDRESS, else a private cluster on loopback
    workers: Count | None = None  # None: one for each GPU, else one for each node
    gpu: bool | None = None  # None: if the cluster has any
    threads: Count | None = None  # for each worker; None: its share of a node's cores
    max_failures: Annotated[int, Meta(ge=0)] = 3
    logs: str = "data/logs"


class RegistryConfig(Settings, frozen=True):
    """The `registry` section."""

    experiment: str = "kingmaker"
    promote: bool = True

"""Settings of the training loop."""

from typing import Annotated, Literal

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings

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

"""Settings of the joint model."""

from typing import Annotated, Literal

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings


class JointConfig(Settings, frozen=True):
    """The `joint` section."""

    preset: Literal["default", "paper"] = "default"
    role: bool = True  # False leaves the heroes out
    embedding: Annotated[int, Meta(ge=2, multiple_of=2)] = 8
    # The default preset.
    teams: bool | None = True  # whether named teams have a strength
    prior_scale: Annotated[float, Meta(gt=0)] = 1.0  # above 1, the model follows its data more closely
    look_ahead: Annotated[float, Meta(ge=0, lt=1)] = 0.7  # the share of a frame's target that is its own later forecast
    # The paper preset.
    hidden: Annotated[int, Meta(ge=1)] = 128
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.2

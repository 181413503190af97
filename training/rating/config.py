"""Settings of the player rating."""

from typing import Annotated, Literal

from msgspec import Meta

from pipelines.settings import Settings

Size = Annotated[int, Meta(ge=1, le=512)]


class RatingConfig(Settings, frozen=True):
    """The `rating` section."""

    preset: Literal["auto", "context", "linear", "bp", "published"] = "auto"  # auto: context, or linear on few rows
    width: Size = 32
    members: Size = 3  # networks whose ratings are averaged
    seasons: Size = 24  # periods of equally many rows, between which the formula may change
    hidden: Size = 8  # sigmoid units of `bp`

"""Settings of the player rating."""

from typing import Annotated, Literal

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings

Size = Annotated[int, Meta(ge=1, le=512)]


class RatingConfig(Settings, frozen=True):
    """The `rating` section."""

    preset: Literal["auto", "context", "linear", "bp", "published"] = "auto"  # auto: context, or linear on few rows
    width: Size = 48  # of the layers of each term of `context`
    seasons: Size = 24  # at most this many periods of equally many rows, and as many breaks in the calendar
    hidden: Size = 8  # sigmoid units of `bp`

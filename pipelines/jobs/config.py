"""Settings of Spark."""

from typing import Annotated

from msgspec import Meta

from kingmaker.pipelines.base.settings import Settings


class SparkConfig(Settings, frozen=True):
    """The `spark` section. Nothing here changes a table's rows."""

    master: str | None = None  # by default what spark-submit was given, else every local core
    conf: dict[str, str] = {}
    tasks: Annotated[int, Meta(ge=1)] | None = None  # for each stage; by default from the cores and the input's size

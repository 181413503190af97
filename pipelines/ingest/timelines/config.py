"""Settings of timeline tables."""

from kingmaker.pipelines.base.settings import Settings


class TableConfig(Settings, frozen=True):
    """The `table` section."""

    game: str | None = None  # of a table that names none
    columns: dict[str, str] = {}  # a header, and the column that it means or `ignore`


NO_SETTINGS = TableConfig()

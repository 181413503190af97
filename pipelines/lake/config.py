"""Settings of the lake."""

from datetime import date

from kingmaker.pipelines.base.settings import Settings


class LakeConfig(Settings, frozen=True):
    """The `lake` section. It shapes the tables, so the lake stores it and refuses a run with other values."""

    # With both dates set, matches are split by when they were played; undated ones train. Else by hash, 80/10/10.
    validation_from: date | None = None
    test_from: date | None = None

    def __post_init__(self) -> None:
        if (self.validation_from is None) != (self.test_from is None):
            raise ValueError("set both validation_from and test_from, or neither")
        if self.validation_from and self.test_from and self.validation_from >= self.test_from:
            raise ValueError("validation_from must come before test_from")

    @property
    def cutoffs(self) -> tuple[date, date] | None:
        return (self.validation_from, self.test_from) if self.validation_from and self.test_from else None

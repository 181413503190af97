"""The errors that a user can cause and mend."""


class KingmakerError(Exception):
    """A mistake in the input, the settings or the environment; the command line prints it without a traceback."""


class Rejected(KingmakerError):
    """A file or match that cannot be used. `reason` is a short fixed word; `detail` says what to do about it."""

    def __init__(self, reason: str, detail: str, match_id: str | None = None) -> None:
        super().__init__(reason, detail, match_id)
        self.reason = reason
        self.detail = detail
        self.match_id = match_id

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"

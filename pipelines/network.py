"""Finding out at once that nobody is there, which Spark and Ray take minutes to say."""

import re
import socket

from pipelines.errors import KingmakerError


def require_an_answer(server: str, address: str) -> None:
    """Only an address that is one host and a port is tried."""
    if parts := re.fullmatch(r"(?:\w+://)?([\w.-]+):(\d{1,5})/?", address):
        try:
            socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
        except OSError as error:
            raise KingmakerError(f"no {server} answers at {address}: {error}") from None

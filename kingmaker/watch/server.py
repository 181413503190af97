"""The live page, on loopback."""

import contextlib
import functools
import hashlib
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from markupsafe import Markup

from kingmaker.analysis.timeline import STALE_S, Timeline
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.match.model import SIDES
from kingmaker.report import LANGUAGES, language_of
from kingmaker.report.overview import overview
from kingmaker.report.pages import fragment, page
from kingmaker.report.words import MatchNames, Words
from kingmaker.watch.feed import Feed, OnAir

HOST = "127.0.0.1"
LINGER_S = 5  # after the last result, for the pages to fetch it
_PATHS = ("", "/state", "/overlay", "/overlay/state", "/predictions")


@contextlib.contextmanager
def serving(feed: Feed, port: int, language: str = "en", hero_list: str | None = None) -> Iterator[str]:
    """Gives the page's address. Port 0 is any free one."""
    try:
        server = _Server(feed, port, language, hero_list)
    except (OSError, OverflowError) as error:
        raise KingmakerError(f"cannot serve on port {port}: {error}; choose another with --port") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/"
            if server.asked and feed.ended:
                time.sleep(LINGER_S)
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, feed: Feed, port: int, language: str, hero_list: str | None) -> None:
        super().__init__((HOST, port), _Handler)
        self.feed, self.language, self._hero_list = feed, language, hero_list
        self.state = functools.lru_cache(maxsize=8)(self._state)
        self.asked = False

    def _state(self, timeline: Timeline | None, language: str, overlay: bool) -> tuple[Markup, str]:
        words = Words(language, self._hero_list)
        context = overview(timeline, MatchNames(timeline.match, words)) if timeline else {}
        html = fragment("state", words, overlay=overlay, **context)
        return html, hashlib.sha256(html.encode()).hexdigest()[:16]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        # A page elsewhere can point its own name at loopback, but cannot change the Host that the browser then sends.
        if self.headers.get("Host", "").lower().partition(":")[0] not in (HOST, "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open this page as {HOST} or localhost")
        path, _, asked = self.path.partition("?")
        path, query, feed = path.rstrip("/"), dict(parse_qsl(asked)), self.server.feed
        language, overlay = language_of(query.get("language", self.server.language)), path.startswith("/overlay")
        if path not in _PATHS:
            return self.send_error(HTTPStatus.NOT_FOUND, explain="The pages are / and /overlay")
        if language not in LANGUAGES:
            return self.send_error(HTTPStatus.BAD_REQUEST, explain=f"The languages are {', '.join(LANGUAGES)}")
        self.server.asked = True
        # Until the files have been read once, an open page knows more than the server, and must keep what it has.
        if not feed.looks and path.endswith("/state"):
            return self._answer(b"")
        if not feed.looks and path == "/predictions":
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain="The files are still being read")
        shown = feed.on_air(query.get("match")) if feed.looks else None
        timeline, age_s = shown or (None, 0.0)
        if path == "/predictions":
            return self._answer(msgspec.json.encode(_predictions(shown) if shown else []), age_s)
        html, version = self.server.state(timeline, language, overlay)
        if not path.endswith("/state"):
            context = {"overlay": overlay, "state": html, "version": version, "age_s": age_s, "stale_s": STALE_S}
            return self._answer(page("live", Words(language), **context), age_s, "text/html; charset=utf-8")
        unchanged = query.get("known") == version
        return self._answer(b"" if unchanged else msgspec.json.encode({"version": version, "html": str(html)}), age_s)

    def _answer(self, body: bytes, age_s: float | None = None, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK if body else HTTPStatus.NO_CONTENT)
        if age_s is not None:
            self.send_header("Data-Age", f"{age_s:.1f}")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the page was closed
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the updates."""


def _predictions(shown: OnAir) -> list[dict[str, Any]]:
    """`predict`'s rows, each with the state of the feed."""
    (timeline, age_s), match = shown, shown.timeline.match
    winner = None if match.winner is None else SIDES[match.winner]
    state = {"age_s": round(age_s, 1), "finished": match.finished, "winner": winner}
    rows = zip(timeline.predictions.to_pylist(), timeline.stale_s, strict=False)
    return [row | state | {"stale": bool(stale_s or age_s > STALE_S)} for row, stale_s in rows]

"""The live page, on loopback."""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from markupsafe import Markup

from kingmaker.analysis.timeline import Timeline
from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.report import LANGUAGES
from kingmaker.report.overview import overview
from kingmaker.report.pages import fragment, page
from kingmaker.report.words import MatchNames, Words
from kingmaker.watch.feed import Feed

HOST = "127.0.0.1"
_PATHS = ("/", "/state", "/overlay", "/overlay/state", "/predictions")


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
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, feed: Feed, port: int, language: str, hero_list: str | None) -> None:
        super().__init__((HOST, port), _Handler)
        self.feed, self.language, self._hero_list = feed, language, hero_list
        self.state = functools.lru_cache(maxsize=8)(self._state)

    def timeline(self, match_id: str | None) -> Timeline | None:
        """The match that began last, unless one is named."""
        timelines = [each for each in list(self.feed.timelines.values()) if match_id in (None, each.match.match_id)]
        return timelines[-1] if timelines else None

    def _state(self, timeline: Timeline | None, language: str, overlay: bool) -> tuple[Markup, str]:
        words = Words(language)
        context = overview(timeline, MatchNames(timeline.match, words, self._hero_list)) if timeline else {}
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
        query = dict(parse_qsl(asked))
        language, overlay = query.get("language", self.server.language), path.startswith("/overlay")
        if path not in _PATHS:
            return self.send_error(HTTPStatus.NOT_FOUND, explain="The pages are / and /overlay")
        if language not in LANGUAGES:
            return self.send_error(HTTPStatus.BAD_REQUEST, explain=f"The languages are {', '.join(LANGUAGES)}")
        timeline = self.server.timeline(query.get("match"))
        if path == "/predictions":
            return self._answer(msgspec.json.encode(timeline.predictions.to_pylist() if timeline else []))
        html, version = self.server.state(timeline, language, overlay)
        if not path.endswith("/state"):
            whole = page("live", Words(language), overlay=overlay, state=html, version=version)
            return self._answer(whole, "text/html; charset=utf-8")
        unchanged = query.get("known") == version
        return self._answer(b"" if unchanged else msgspec.json.encode({"version": version, "html": str(html)}))

    def _answer(self, body: bytes, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK if body else HTTPStatus.NO_CONTENT)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the page was closed
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the updates."""

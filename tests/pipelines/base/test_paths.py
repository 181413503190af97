import contextlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kingmaker.pipelines.base import paths


@pytest.mark.parametrize(("style", "asked"), [(None, "localhost /bucket/a/b"), ("virtual", "bucket.localhost /a/b")])
def test_a_bucket_is_named_in_the_path_or_the_host(style, asked, monkeypatch):
    requests = []

    class Store(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(f"{self.headers['Host'].partition(':')[0]} {self.path}")
            self.send_response(200)
            self.send_header("Content-Length", "3")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Store) as server, contextlib.ExitStack() as cleanup:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        cleanup.callback(server.shutdown)
        cleanup.callback(paths._filesystem.cache_clear)
        settings = {"ENDPOINT_URL": f"http://localhost:{server.server_port}", "S3_ADDRESSING_STYLE": style or "path"}
        settings |= {
            "ACCESS_KEY_ID": "a",
            "SECRET_ACCESS_KEY": "b",
            "DEFAULT_REGION": "c",
            "EC2_METADATA_DISABLED": "true",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "*")
        filesystem, path = paths.resolve("s3://bucket/a/b")
        assert (filesystem.get_file_info(path).size, requests) == (3, [asked])

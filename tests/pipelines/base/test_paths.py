import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from kingmaker.pipelines.base import paths


@pytest.fixture(autouse=True)
def environment():
    settings = {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "DEFAULT_REGION": "c", "EC2_METADATA_DISABLED": "true"}
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with mock.patch.dict(os.environ, others | {f"AWS_{k}": v for k, v in settings.items()}, clear=True, no_proxy="*"):
        yield
    paths._filesystem.cache_clear()


@pytest.fixture
def requests(environment):
    """Those that a store has had."""
    seen = []

    class Store(BaseHTTPRequestHandler):
        def do_HEAD(self, status=200):
            seen.append(self)
            self.send_response(status)
            self.send_header("Content-Length", "3" if status == 200 else "0")
            self.end_headers()

        def do_PUT(self):
            self.do_HEAD(403)

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://localhost:{server.server_port}"
        yield seen
        server.shutdown()


@pytest.mark.parametrize(("style", "asked"), [("path", "localhost /bucket/a/b"), ("virtual", "bucket.localhost /a/b")])
def test_a_bucket_is_named_in_the_path_or_the_host_also_on_a_worker(style, asked, requests):
    os.environ["AWS_S3_ADDRESSING_STYLE"] = style
    filesystem, path = paths.resolve("s3://bucket/a/b")
    assert [each.get_file_info(path).size for each in (filesystem, pickle.loads(pickle.dumps(filesystem)))] == [3, 3]
    assert [f"{each.headers['Host'].partition(':')[0]} {each.path}" for each in requests] == [asked, asked]


@pytest.mark.parametrize("host", ["cos.ap-guangzhou.myqcloud.com", "oss-cn-hangzhou.aliyuncs.com"])
def test_cos_and_oss_are_known_by_their_names(host):
    os.environ["AWS_ENDPOINT_URL"] = f"https://{host}"
    with mock.patch.object(paths, "fs") as fs:
        paths.resolve("s3://bucket/a")
    options = fs.S3FileSystem.call_args.kwargs
    assert options["endpoint_override"] == f"https://{host}" and options["force_virtual_addressing"]


def test_on_amazon_the_region_is_the_buckets():
    with mock.patch.object(paths, "fs") as fs:
        paths.resolve("s3://bucket/a")
    fs.resolve_s3_region.assert_called_once_with("bucket")
    assert fs.S3FileSystem.call_args.kwargs["region"] == fs.resolve_s3_region.return_value


def test_an_upload_to_such_a_store_is_not_in_chunks(requests):
    os.environ["AWS_S3_ADDRESSING_STYLE"] = "virtual"
    filesystem, path = paths.resolve("s3://bucket/a")
    with pytest.raises(OSError):
        filesystem.create_dir(path)
    assert [each.headers["Content-Encoding"] for each in requests if each.command == "PUT"] == [None]

"""The live page in Chromium, and its server."""

import http.client
import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.watch.feed import Feed
from kingmaker.watch.server import serving
from tests import dumps

HOSTILE = "<script>alert(1)</script>"
expect.set_options(timeout=60_000)


@pytest.fixture
def poll(model_folder, tmp_path):
    """Gives the feed's newest course after a match's polls up to some time."""

    def polled(until_ms, number=2):
        for t_ms in range(10_000, until_ms, 20_000):
            document = dumps.kpl(number, t_ms, status=1)
            document["data"]["camp1"]["team_name"] = HOSTILE
            dumps.save(tmp_path / f"{number}-{t_ms}.json", document)
        return list(polled.feed.updates())[-1].timeline

    polled.feed = Feed([str(tmp_path)], model_folder("hok"))
    return polled


def get(address, path, host=None):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers={"Host": host} if host else {})
    answer = connection.getresponse()
    return answer.status, answer.read()


def test_the_page_waits_then_follows_the_match_and_outlives_a_restart(poll, visit):
    with serving(poll.feed, 0) as address:
        page = visit(address, width=390)
        expect(page.get_by_text("Waiting for a match")).to_be_visible()
        for until_ms, clock in ((100_000, "1:30"), (400_000, "6:30")):
            timeline = poll(until_ms)
            expect(page.locator(".balance .title")).to_contain_text(clock)
            assert page.inner_text(".balance .blue b") == f"{min(round(100 * timeline.chance[-1]), 99)}%"
        assert page.inner_text(".side.blue h1") == HOSTILE
        assert HOSTILE in page.text_content(".curve")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not visit.faults
    expect(page.locator("#lost")).to_be_visible()
    with serving(poll.feed, urlsplit(address).port):
        poll(500_000)
        expect(page.locator(".balance .title")).to_contain_text("8:00")
        expect(page.locator("#lost")).to_be_hidden()
        page.close()
    visit.faults[:] = [fault for fault in visit.faults if "net::ERR_" not in str(fault)]


def test_the_overlay_is_transparent_and_can_keep_to_one_match(poll, visit):
    first = poll(200_000).match.match_id
    with serving(poll.feed, 0) as address:
        page = visit(f"{address}overlay?language=zh&match={first}")
        poll(100_000, number=3)
        poll(260_000)
        expect(page.locator(".balance .title")).to_have_text("实时胜率 · 4:00")
        assert page.locator(".spark svg").count()
        for element in ("html", "body"):
            assert page.eval_on_selector(element, "it => getComputedStyle(it).backgroundColor") == "rgba(0, 0, 0, 0)"
        page.close()
        assert json.loads(get(address, "/predictions")[1])[-1]["t_s"] == 90


def test_the_server_is_on_loopback_and_refuses_other_hosts_and_paths(poll):
    timeline = poll(100_000)
    with serving(poll.feed, 0) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        assert json.loads(get(address, "/predictions", "localhost:1")[1]) == timeline.predictions.to_pylist()
        for host in ("attacker.example", "localhost.attacker.example", "127.0.0.1.attacker.example:80"):
            assert get(address, "/predictions", host)[0] == 403
        assert get(address, "/../pyproject.toml")[0] == 404
        assert get(address, "/?language=fr")[0] == 400
        version = json.loads(get(address, "/state")[1])["version"]
        assert get(address, f"/state?known={version}") == (204, b"")
        with pytest.raises(KingmakerError, match="--port"), serving(poll.feed, urlsplit(address).port):
            pass

"""The live page in Chromium, and its server."""

import http.client
import json
import os
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.watch import server
from kingmaker.watch.feed import Feed
from kingmaker.watch.server import serving
from tests import dumps

HOSTILE = "<script>alert(1)</script>"
expect.set_options(timeout=30_000)


@pytest.fixture
def poll(model_folder, tmp_path, monkeypatch):
    """Gives the feed's newest timeline after a match's polls up to some time."""

    def polled(until_ms, number=2):
        for t_ms in range(10_000, until_ms, 20_000):
            document = dumps.kpl(number, t_ms, status=1)
            document["data"]["camp1"]["team_name"] = HOSTILE
            dumps.save(tmp_path / f"{number}-{t_ms}.json", document)
        return list(polled.feed.updates())[-1].timeline

    monkeypatch.setattr(server, "LINGER_S", 0)
    polled.feed = Feed([str(tmp_path)], model_folder("hok"))
    return polled


def get(address, path, host=None):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers={"Host": host} if host else {})
    answer = connection.getresponse()
    return answer.status, answer.read()


def test_the_page_waits_then_follows_the_match(poll, visit):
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
        assert page.locator(".kills b").all_inner_texts() == ["10", "5"]
        page.close()


def unreachable_is_no_fault(visit):
    visit.faults[:] = [fault for fault in visit.faults if "net::ERR_" not in str(fault)]


def test_figures_outlive_a_restart_but_are_dimmed_when_the_watcher_stays_away(poll, visit, model_folder, tmp_path):
    poll(400_000)
    with serving(poll.feed, 0) as address:
        page = visit(f"{address}overlay/")
        shown = page.inner_text(".balance .blue b")
    feed = Feed([str(tmp_path)], model_folder("hok"))
    with serving(feed, urlsplit(address).port):
        for _ in range(2):
            page.wait_for_event("response")
        assert page.inner_text(".balance .blue b") == shown
        assert get(address, "/predictions")[0] == 503
        list(feed.updates())
    page.wait_for_event("requestfailed")
    page.clock.set_system_time(time.time() + 240)
    expect(page.locator(".age")).to_contain_text("No new data for 4:0")
    assert page.eval_on_selector(".bar", "it => +getComputedStyle(it).opacity") < 0.5
    page.close()
    unreachable_is_no_fault(visit)


def test_a_stopped_feed_is_not_live(poll, visit, tmp_path):
    path = dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(2)[:5])
    os.utime(path, (time.time() - 240,) * 2)
    list(poll.feed.updates())
    with serving(poll.feed, 0) as address:
        page = visit(address)
        assert page.inner_text(".eyebrow b").startswith("NO NEW DATA FOR 4:")
        last = json.loads(get(address, "/predictions")[1])[-1]
        assert last["stale"] and last["age_s"] >= 240
        poll(200_000)
        expect(page.locator(".eyebrow b")).to_have_text("LIVE", use_inner_text=True)
        assert not json.loads(get(address, "/predictions")[1])[-1]["stale"]
        page.close()


def test_the_overlay_is_one_box_from_draft_to_result_and_scales(poll, visit, tmp_path, monkeypatch):
    def boxes():
        return [
            [round(each * 1920 / width) for each in page.locator(".now").bounding_box().values()]
            for page, width in pages
        ]

    dumps.save(tmp_path / "draft.json", dumps.kpl(2, 0, status=0))
    list(poll.feed.updates())
    with serving(poll.feed, 0) as address:
        pages = [(visit(f"{address}overlay", width, width * 9 // 16), width) for width in (1280, 1920)]
        page, first = visit(address), boxes()
        assert first[0] == pytest.approx(first[1], abs=1)
        assert "NOT STARTED" in page.inner_text(".eyebrow") and "no timeline" not in page.inner_text("main")
        page.close()
        poll(400_000)
        for page, _ in pages:
            expect(page.locator(".balance .title")).to_contain_text("6:30")
        assert boxes() == first
        dumps.save(tmp_path / "end.json", dumps.kpl(2, 405_000))
        monkeypatch.setattr(server, "LINGER_S", 2)
        list(poll.feed.updates())  # and the server is told to close at once, as under --until-end
    for page, _ in pages:
        expect(page.locator(".result b")).to_have_text("Won by 战队1")
        assert "%" not in page.inner_text(".now")
    assert boxes() == first
    for page, _ in pages:
        page.close()
    unreachable_is_no_fault(visit)


def test_a_remade_game_ends_and_the_starter_is_named(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "LINGER_S", 0)
    dumps.save(tmp_path / "polls.jsonl", dumps.kpl_polls(2, 200_000)[:-1])
    feed = Feed([str(tmp_path)], "starter")
    list(feed.updates())
    with serving(feed, 0) as address:
        page = visit(f"{address}overlay")
        assert "STARTER MODEL" in page.inner_text(".title")
        dumps.save(tmp_path / "end.json", dumps.kpl(2, 200_000))
        assert [update.ended for update in feed.updates()] == [True]
        expect(page.locator(".result")).to_contain_text("No result")
        assert "starter model" in page.inner_text(".result")
        page.close()


def test_the_overlay_is_transparent_and_can_keep_to_one_match(poll, visit):
    first = poll(200_000).match.match_id
    with serving(poll.feed, 0) as address:
        page = visit(f"{address}overlay?language=zh-CN&match={first}")
        poll(100_000, number=3)
        poll(260_000)
        expect(page.locator(".balance .fresh")).to_have_text("实时胜率 · 4:00")
        assert page.locator(".spark svg").count()
        for element in ("html", "body"):
            assert page.eval_on_selector(element, "it => getComputedStyle(it).backgroundColor") == "rgba(0, 0, 0, 0)"
        page.close()
        assert json.loads(get(address, "/predictions")[1])[-1]["t_s"] == 90


def test_the_server_is_on_loopback_and_refuses_other_hosts_and_paths(poll):
    timeline = poll(100_000)
    with serving(poll.feed, 0) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        rows = json.loads(get(address, "/predictions", "localhost:1")[1])
        assert all(row.items() > own.items() for row, own in zip(rows, timeline.predictions.to_pylist(), strict=True))
        for host in ("attacker.example", "localhost.attacker.example", "127.0.0.1.attacker.example:80"):
            assert get(address, "/predictions", host)[0] == 403
        assert get(address, "/../pyproject.toml")[0] == 404
        assert get(address, "/?language=fr")[0] == 400
        version = json.loads(get(address, "/state")[1])["version"]
        assert get(address, f"/state?known={version}") == (204, b"")
        with pytest.raises(KingmakerError, match="--port"), serving(poll.feed, urlsplit(address).port):
            pass

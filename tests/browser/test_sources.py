"""The Sources page, with a feed on a local server."""

import pytest
from playwright.sync_api import expect

from tests.feeds.following import added, ago
from tests.feeds.serving import Answer
from tests.feeds.site import Site

pytestmark = pytest.mark.browser

HOSTILE = "<img src=x onerror=alert(1)>"


def test_preview_add_watch_and_remove_by_touch(serve, tab):
    added("http", "", name="sensors", pipeline="rivers")
    with Site() as site, serve("serve") as address:
        site.publish("1", ago(minutes=1), HOSTILE)
        page = tab(f"{address}/sources", viewport={"width": 390, "height": 800}, has_touch=True)
        expect(page.locator(".feed")).to_contain_text("POST /api/v1/ingest/sensors")

        page.get_by_role("button", name="RSS, Atom or JSON Feed").tap()
        page.get_by_role("button", name="Preview").tap()
        expect(page.locator(".previewed")).to_contain_text("needs its address")
        page.get_by_label("Address").fill(f"{site.address}/jsonfeed?key=secret")
        page.get_by_label("Every").fill("1s")
        page.get_by_label("Name", exact=True).fill("paper")
        page.get_by_role("button", name="Preview").tap()
        expect(page.locator(".previewed td").last).to_have_text(HOSTILE)
        expect(page.locator(".feed")).to_have_count(1)
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")

        page.get_by_role("button", name="Add the feed").tap()
        paper = page.locator(".feed", has_text="paper")
        expect(paper).to_contain_text("1 record · last heard")
        expect(paper.locator(".badge")).to_have_text("live")
        expect(paper.get_by_role("link", name="Open the stream")).to_have_attribute(
            "href", "/events?stream=paper"
        )
        site.fault = lambda *_: Answer(b"", 429, {"Retry-After": "600"})
        expect(paper).to_contain_text("answered 429 Too Many Requests. Next try:")
        assert "secret" not in page.content()

        page.get_by_role("button", name="Remove paper").tap()
        expect(paper).to_contain_text("Its records stay in the stream paper")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Remove paper").tap()
        page.get_by_role("button", name="Remove for good").tap()
        expect(paper).to_have_count(0)

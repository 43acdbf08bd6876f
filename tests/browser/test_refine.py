import pytest
from playwright.sync_api import expect

from tests.browser.steps import phase, replay

pytestmark = pytest.mark.browser


def test_t5_replay_compare_promote_roll_back_and_discard(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/events?phase=refine")
        replay(page, "Event", "Posts for an event (posts)", "many")
        expect(page.get_by_role("alert")).to_contain_text('event.min_posts cannot be "many"')

        page.get_by_label("From (UTC)").fill("2024-03-04 13:00")
        page.get_by_label("To (UTC)").fill("teatime")
        replay(page, "Event", "Posts for an event (posts)", "20")
        expect(page.get_by_role("alert").last).to_contain_text('"teatime" is not a time')
        page.get_by_label("To (UTC)").fill("")
        replay(page, "Event", "Posts for an event (posts)", "20")
        expect(page.locator("#versions")).to_contain_text("4 Mar 13:00 – now")
        expect(page.locator("#comparison")).to_contain_text("Posts for an event: 5 → 20")
        page.locator("#comparison .tiles").get_by_text("lost").click()
        expect(page.locator("#comparison tbody")).to_contain_text("12 posts")
        expect(page.locator("#comparison tbody .badge:not(:text('lost'))")).to_have_count(0)

        page.get_by_role("button", name="Promote").click()
        expect(page.locator(".facts")).to_contain_text("Settings version 2")
        phase(page, "Inspect")
        page.get_by_label("Keyword", exact=True).fill("zeppelin")
        expect(page.locator("#events")).to_contain_text("matches the filters")

        phase(page, "Refine")
        page.get_by_role("button", name="Roll back to 1").click()
        expect(page.locator(".facts")).to_contain_text("Settings version 1")
        page.get_by_role("row", name="2 ready").get_by_role("button", name="Discard").click()
        expect(page.locator("#versions")).to_contain_text("discarded")


def test_t5_a_replay_shows_progress_and_can_be_cancelled(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/events?phase=refine")
        replay(page, "Windows", "Window", "2s")
        expect(page.locator(".job").get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#comparison")).to_contain_text("Version 2 was cancelled")
        expect(page.locator(".job")).to_have_count(0)

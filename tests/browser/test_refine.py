import pytest
from playwright.sync_api import expect

from tests.browser.steps import approve, phase, replay

pytestmark = pytest.mark.browser


def test_t5_replay_compare_promote_roll_back_and_discard(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/events?phase=refine")
        replay(page, "Event", "Posts for an event (posts)", "many")
        expect(page.get_by_role("alert")).to_contain_text('event.min_posts cannot be "many"')

        page.get_by_label("From (UTC)").fill("2024-03-04 13:00")
        page.get_by_label("To (UTC)").fill("teatime")
        replay(page, "Event", "Posts for an event (posts)", "20")
        expect(page.get_by_role("alert").last).to_contain_text('cannot be "teatime". Write a time')
        page.get_by_label("To (UTC)").fill("")
        replay(page, "Event", "Posts for an event (posts)", "20")
        expect(page.locator("#versions")).to_contain_text("4 Mar 13:00 – now")
        expect(page.locator("#comparison")).to_contain_text("Posts for an event: 5 → 20")
        page.locator("#comparison .tiles").get_by_text("lost").click()
        expect(page.locator("#comparison tbody")).to_contain_text("12 posts")
        expect(page.locator("#comparison tbody .badge:not(:text('lost'))")).to_have_count(0)

        expect(page.locator("#evidence")).to_contain_text("Nothing is marked in this range")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert").last).to_contain_text("needs its author")
        approve(page)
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
        expect(page.locator("#versions")).to_contain_text("replaying")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#comparison")).to_contain_text("Version 2 was cancelled")
        expect(page.locator(".job")).to_have_count(0)


def test_marks_score_a_candidate_and_one_that_loses_a_real_event_is_not_put_up(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/events?q=zeppelin")
        for mark in ("Noise", "A real event"):
            page.get_by_role("button", name=mark).click()
            expect(page.locator("#story [aria-pressed=true]")).to_have_text([mark])
        phase(page, "Explain")
        page.get_by_label("Word", exact=True).fill("coffee")
        page.get_by_role("button", name="Mark as a missed event").click()
        expect(page.locator("#why [aria-pressed=true]")).to_be_visible()

        phase(page, "Refine")
        expect(page.locator("#marks .badge:not(.undone)")).to_have_text(["missed", "real"])
        replay(page, "Event", "Posts for an event (posts)", "20")
        expect(page.locator("#evidence")).to_contain_text("has fewer marks right")
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        page.get_by_role("button", name="Ask anyway").click()
        page.locator(".decision").get_by_label("Your name").fill("Ada")
        page.get_by_role("button", name="Reject").click()
        expect(page.locator("#evidence .badge")).to_have_text("rejected")
        expect(page.locator(".facts")).to_contain_text("Settings version 1")

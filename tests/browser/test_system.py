"""The System page: a rejected record is mended, by touch, while the figures go on changing."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import downloaded
from tests.news import HOSTILE

pytestmark = pytest.mark.browser


def test_rejected_record_is_mended_and_resent_on_a_phone(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/system?stream=news", viewport={"width": 390, "height": 800}, has_touch=True)
        entry = page.locator("#system-rejected .entry")
        expect(entry).to_contain_text(HOSTILE)
        expect(entry).to_be_in_viewport()
        assert f"its time is unreadable,'{HOSTILE}" in downloaded(page, "system-rejected")
        entry.tap()
        field, resend = page.get_by_label("The record"), page.get_by_role("button", name="Resend")
        expect(field).to_have_value(HOSTILE)
        field.fill('{"text": "the river is up"}')
        resend.tap()
        expect(page.locator("#system-mend")).to_contain_text("This is still no record: no time.")

        field.fill(text := '{"text": "the river is up", "time": "2024-03-04T12:05:00Z"}')
        for _ in range(2):
            with page.expect_response(lambda reply: "system-vitals" in (reply.request.post_data or "")):
                pass
        expect(field).to_have_value(text)
        resend.tap()
        expect(page.locator("#system-mend")).to_contain_text("the results change only with a replay")
        expect(page.locator("#system-rejected")).to_contain_text("Every rejected record of news is mended")
        expect(page.locator("#system-streams td").nth(7)).to_have_text("1")
        assert page.evaluate("!window.hacked && document.documentElement.scrollWidth <= 390")

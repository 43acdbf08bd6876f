"""From a filter to a rule, its episodes and its webhook, with a camera beside the station."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.alerts.receiving import SECRET, Hook, Webcam
from tests.browser.steps import parameter
from tests.feeds.serving import Answer, until

pytestmark = pytest.mark.browser


def test_filter_becomes_a_rule_whose_episode_is_sent_and_has_a_frame(basin_home, serve, tab):
    with Hook() as hook, Webcam() as webcam, serve("serve") as address:
        rivers = tab(f"{address}/rivers?stream=basin&only=flood")
        station = rivers.locator("#stations .entry .name").first.inner_text()
        page = tab(address + rivers.locator("#stations .alert-me").get_attribute("href"))
        page.set_viewport_size({"width": 390, "height": 800})
        expect(page.locator("#rule-preview")).to_contain_text("It would have fired")
        expect(page.get_by_label("flood", exact=True)).to_be_checked()
        expect(page.get_by_label("faulty", exact=True)).not_to_be_checked()
        page.get_by_label("Only the station").fill("nowhere")
        expect(page.locator("#rule-preview")).to_contain_text('has no station "nowhere"')

        page.get_by_text("Add a channel", exact=True).click()
        page.get_by_label("Name of the channel").fill("desk")
        page.get_by_label("Send to", exact=True).fill(hook.address)
        page.get_by_role("button", name="Add the channel").click()
        page.get_by_text("Add a camera", exact=True).click()
        typed = {"Name of the camera": "weir", "Address": webcam.address, "Its stream": "basin"}
        for label, value in (typed | {"Its id": station}).items():
            page.get_by_label(label, exact=True).fill(value)
        page.get_by_role("button", name="Add the camera").click()
        expect(page.locator("#camera-list .camera img")).to_be_visible()

        expect(page.get_by_label("desk", exact=True)).to_be_visible()
        expect(page.get_by_label("Only the station")).to_have_value("nowhere")
        page.get_by_label("Only the station").fill(station)
        expect(page.locator("#rule-preview")).to_contain_text("It would have fired 1 time")
        page.get_by_label("Name of the rule").fill("floods")
        page.get_by_label("desk", exact=True).check()
        page.get_by_role("button", name="Add the rule").click()
        page.get_by_role("alert").get_by_role("button").click()
        expect(page.locator("#episodes .kept img")).to_be_visible()
        page.get_by_role("button", name="Acknowledge", exact=True).click()
        expect(page.locator("#episodes")).to_contain_text("acknowledged by")
        page.get_by_role("button", name="Resolve", exact=True).click()
        until(lambda: hook.subjects("resolved"))
        assert hook.subjects() == hook.subjects("resolved") == [[station]]
        page.get_by_role("button", name="Mute 1h").click()
        expect(page.locator("#rules")).to_contain_text("muted until")
        page.get_by_role("button", name="Edit floods").click()
        expect(page.locator("#new-rule")).to_contain_text("Editing floods")
        page.get_by_label("faulty", exact=True).check()
        page.get_by_role("button", name="Save the rule").click()
        edited = f"{station} of basin has the status flood or faultyTo desk.*muted until"
        expect(page.locator("#rules")).to_contain_text(re.compile(edited))
        page.locator("#rules").get_by_role("button", name="Remove").click()
        page.get_by_role("button", name="Remove for good").click()
        expect(page.locator("#rules")).to_contain_text("There is no rule yet")
        assert SECRET not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        link = urlsplit(hook.taken[0]["episodes"][0]["link"])
        rivers.goto(f"{address}{link.path}?{link.query}")
        expect(rivers.locator("#score h3")).to_be_visible()
        assert parameter(rivers, "station") == station
        expect(rivers.locator("#readings .trace").first).to_be_attached()
        expect(rivers.locator("#readings .camera img")).to_be_visible()
        webcam.fault = lambda *_: Answer(status=503)
        expect(rivers.locator("#readings .camera")).to_contain_text("answered 503")


def test_events_filter_fills_the_form(tab, news_server):
    page = tab(f"{news_server}/events?stream=news&q=zeppelin")
    page.get_by_role("link", name="Alert me").click()
    expect(page.get_by_label("With the words")).to_have_value("zeppelin")
    expect(page.locator("#rule-preview")).to_contain_text("It would have fired 1 time")

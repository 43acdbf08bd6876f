"""Several people on one server: the sign-in, following, notes, saved views, the wall and a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import parameter
from tests.team.people import PASSWORD, add_everyone
from vastream.tasks import refine
from vastream.tasks.labels import labels
from vastream.tasks.streams import open_stream
from vastream.tasks.team import audit

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def signed_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#pages a").first).to_be_visible()
    return page


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()


def test_two_windows_follow_each_other_and_share_notes_and_views(news_home, serve, tab):
    add_everyone()
    with serve("serve") as address:
        ana = signed_in(tab(f"{address}/events?stream=news"), "analyst")
        press(ana, "Share")
        press(ana, "Get a follow link")
        expect(ana.locator("#follow-link")).to_contain_text("/follow/")
        link = ana.locator("#follow-link").inner_text()
        press(ana, "Close")
        ben = signed_in(tab(link), "viewer")
        expect(ben.locator(".together-bar")).to_contain_text("Following analyst")

        ana.get_by_label("Keyword", exact=True).fill("zeppelin")
        expect(ben.locator("#story")).to_contain_text("zeppelin moored")
        expect(ben.get_by_label("Keyword", exact=True)).to_have_value("zeppelin")

        press(ana, "Add a note")
        ana.get_by_label("New note").fill("<b>Rang the airfield</b>")
        press(ana, "Pin to the selected event")
        expect(ben.locator("#notes")).to_contain_text("<b>Rang the airfield</b>")
        press(ana, "Close")
        expect(ben.locator("#notes")).to_be_hidden()
        expect(ben.locator("#story")).to_contain_text("<b>Rang the airfield</b> analyst")

        press(ben, "Noise")
        expect(ben.get_by_role("alert")).to_contain_text("This needs the analyst role")
        assert labels(open_stream("news")) == []

        press(ana, "Share")
        ana.get_by_label("Name of the view").fill("Airships")
        press(ana, "Save")
        expect(ana.locator("#view-list")).to_contain_text("Airships")

        press(ben, "Take the lead")
        expect(ana.locator(".together-bar")).to_contain_text("Following viewer")
        ben.get_by_role("link", name="Workflows").click()
        expect(ana.locator("#workflows-board")).to_be_visible()

        press(ana, "Stop")
        press(ben, "Share")
        ben.get_by_role("link", name="Airships").click()
        expect(ben.locator("#story")).to_contain_text("zeppelin moored")
        ben.set_viewport_size({"width": 3000, "height": 1700})
        press(ben, "Share")
        press(ben, "Show on the wall")
        expect(ben.locator("header.top")).to_be_hidden()
        board = ben.locator("#events-inspect").bounding_box()
        assert (board["width"] > 2_900, 1_600 < board["y"] + board["height"] <= 1_700) == (True, True)
        press(ben, "Leave the wall")
        expect(ben.locator("header.top")).to_be_visible()
        assert "/workflows" in ana.url
    assert ["403" in each for each in tab.problems] == [True]
    tab.problems.clear()
    done = audit.trail().filter(outcome="done", who="analyst")["action"].to_list()
    assert done == ["save a view", "pin a note", "sign in"]


def test_a_phone_inspects_explains_and_refines_by_touch(news_home, serve, tab):
    add_everyone()
    with serve("serve") as address:
        page = signed_in(tab(f"{address}/events?stream=news", **PHONE), "analyst")

        def tap(name, within="body"):
            page.locator(within).get_by_role("button", name=name, exact=True).first.tap()

        def fits():
            return page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]

        page.locator("#events .entry").nth(1).tap()
        expect(page.locator("#events .entry").nth(1)).to_have_class(re.compile("chosen"))
        assert fits()
        tap("A real event")
        expect(page.locator("#story [aria-pressed=true]")).to_be_visible()
        tap("Why is this an event?")
        expect(page.locator("#checks .meter").first).to_be_visible()
        assert (fits(), parameter(page, "phase")) == (True, "explain")

        tap("Refine")
        tap("Event", "#settings")
        (field := page.locator("#settings").get_by_label("Posts for an event (posts)", exact=True)).tap()
        field.fill("6")
        tap("Replay as a new version")
        expect(page.get_by_role("button", name="Approve")).to_be_visible()
        assert fits()
        tap("Approve")
        expect(page.locator(".facts")).to_contain_text("Settings version 2")
    stream = open_stream("news")
    assert (next(iter(refine.decisions(stream))).who, labels(stream)[0].author) == ("analyst", "analyst")


def test_first_admin_turns_the_sign_in_on_and_manages_users_and_tokens(serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/team")

        def add(name):
            page.locator("#user-name").fill(name)
            page.locator("#user-password").fill(PASSWORD)
            press(page, "Add the user")

        add("ana")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        signed_in(page, "ana")
        add("ben")
        page.get_by_role("row", name="ben").get_by_role("button", name="analyst").click()
        expect(page.locator("#audit")).to_contain_text("change a user ben: analyst")

        page.get_by_label("What it is for").fill("Grafana")
        press(page, "Make a token")
        expect(page.locator("#new-token code")).to_contain_text("vas_")
        press(page, "Revoke")
        expect(page.locator("#token-list")).not_to_contain_text("Grafana")

        page.locator("#old-password").fill(PASSWORD)
        page.locator("#new-password").fill(PASSWORD + "!")
        press(page, "Change the password")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        signed_in(page, "ana", PASSWORD + "!")
        expect(page.locator("#audit")).to_contain_text("change own password")
        press(page, "Sign out")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    # Whatever a page asks after its session has ended is refused.
    tab.problems[:] = [each for each in tab.problems if "401" not in each]

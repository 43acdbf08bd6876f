"""No test here touches the mouse."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.steps import parameter

pytestmark = pytest.mark.browser
SHOWS_FOCUS = """each => [each, each.closest(".mantine-Input-input")].some(part => {
    const style = part && getComputedStyle(part);
    return style && (style.outlineStyle != "none" || style.boxShadow != "none");
})"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def reach(page, target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("each => each === document.activeElement"):
            assert target.evaluate(SHOWS_FOCUS)
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} does not reach {target}")


def chart(page, card):
    """Goes to a card's chart, and to its first mark."""
    expect(found := page.locator(f"#{card} [role=application]")).to_be_visible()
    reach(page, page.locator(f"#{card}"), "]")
    reach(page, found)
    press(page, "ArrowRight")
    expect(tip := page.locator(".mark-bar b")).not_to_be_empty()
    return tip


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def test_inspect_explain_and_refine(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/events?stream=news")
        expect(page).to_have_title("news · Events · vastream")
        expect(page.locator("#story h3")).to_be_visible()
        press(page, "Tab")
        expect(page.get_by_role("link", name="Skip to the page")).to_be_in_viewport()
        press(page, "Enter", "Tab")
        expect(button(page, "Inspect")).to_be_focused()

        reach(page, page.locator(".entry").first)
        press(page, "ArrowDown", "Enter")
        expect(second := page.locator(".entry").nth(1)).to_have_attribute("aria-current", "true")
        expect(second).to_be_focused()

        title = chart(page, "map").inner_text().partition(",")[0]
        press(page, "Enter")
        expect(page.locator("#story h3")).to_contain_text(title)
        expect(page.locator("#map [role=application]")).to_be_focused()

        reach(page, size := page.locator("#story dt:text('Size') + dd button"))
        press(page, "Enter")
        expect(page.get_by_role("dialog", name="Posts").locator(".post").first).to_be_visible()
        press(page, "Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(size).to_be_focused()
        reach(page, button(page, "A real event"))
        press(page, "Enter")
        expect(page.locator("#story [aria-pressed=true]")).to_be_focused()

        word = chart(page, "forces").inner_text()
        press(page, "Enter")
        expect(page.locator(".verdict")).to_contain_text(f"“{word}”")
        chart(page, "pair-bins")
        press(page, "Enter")
        expect(page.locator("#pairs")).to_contain_text("Pairs in ")

        reach(page, button(page, "Refine"), "Shift+Tab")
        press(page, "Enter")
        reach(page, page.locator("#settings").get_by_role("button", name="Event", exact=True))
        press(page, "Enter")
        reach(page, page.get_by_label("Posts for an event (posts)", exact=True))
        page.keyboard.type("6")
        reach(page, button(page, "Replay as a new version"))
        press(page, "Enter")
        reach(page, page.get_by_label("Your name"))
        page.keyboard.type("Ada")
        reach(page, button(page, "Approve"))
        press(page, "Enter")
        expect(page.locator(".facts")).to_contain_text("Settings version 2")
        expect(page.locator("#versions")).to_contain_text("Posts for an event: 5 → 6")


def test_a_station_is_chosen_on_the_map_and_a_range_in_its_history(view, basin_server):
    page = view(basin_server, "/rivers?stream=basin")
    station = chart(page, "gauges").inner_text().partition(",")[0]
    press(page, "Enter")
    expect(page.locator("#readings .alert-me")).to_have_attribute("href", re.compile(f"station={station}"))
    chart(page, "readings")
    press(page, "Shift+End", "Enter")
    expect(page.locator("#readings")).to_contain_text("The selected range")
    assert "2024-06-03" <= parameter(page, "from") < parameter(page, "to")


def test_a_bar_and_a_cell_narrow_a_table(view, news_server):
    wanted = {"shown": '["change","posts"]', "charts": '[{"kind":"top","columns":["change"]}]'}
    page = view(news_server, f"/explore?table=news.events&{urlencode(wanted)}")
    value, rows = re.match(r"(\w+), (\d+) rows", chart(page, "chart-0").inner_text()).groups()
    press(page, "Enter")
    expect(page.locator(".trail .step").last).to_have_text(f"change: {value}")
    expect(page.locator("#sheet .where")).to_contain_text(re.compile(f" of {rows}$"))
    reach(page, page.locator("#sheet td[data-step]").first)
    press(page, "ArrowRight", "ArrowDown")
    posts = page.locator("td:focus").inner_text()
    press(page, "Alt+Enter")
    expect(page.locator(".trail .step").last).to_have_text(f"not (posts: {posts})")

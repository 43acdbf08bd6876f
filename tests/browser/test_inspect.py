import csv
import re

import pytest
from playwright.sync_api import expect

from tests import news
from tests.browser.steps import (
    choose,
    click_mark,
    downloaded,
    keywords,
    names_apart,
    parameter,
    plotted,
    visit,
)
from vastream.tasks.history import results
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.browser


@pytest.fixture
def events(news_home):
    return results(open_stream("news"), 1, "events")


def test_t1_the_map_shows_each_placed_event_and_a_click_selects_it(page, events):
    latest = events.unique("event_id", keep="last").drop_nulls("lat")
    marks = plotted(page, "map", "plot.data.filter(t => t.customdata).flatMap(t => t.lat)")
    assert sorted(marks) == sorted(latest["lat"])
    expect(page.locator("#map .layer.land path")).to_have_attribute("d", re.compile(".{1000}"))

    click_mark(page, page.locator("#map .scattergeo").nth(1).locator(".point").first)
    page.wait_for_url(re.compile("event="))
    place = latest.filter(event_id=parameter(page, "event"))["place"].item()
    expect(page.locator("#story dd").first).to_contain_text(place)
    expect(page.locator(".entry.chosen")).to_contain_text(place)


def test_t1_1_keyword_and_region_filter_the_list_and_the_map(page, events):
    everything = page.locator(".entry").count()
    page.get_by_label("Keyword", exact=True).fill("Zeppelin")
    expect(page.locator(".entry")).to_have_count(1)
    page.get_by_label("Keyword", exact=True).fill("nothingsuch")
    page.locator("#events").get_by_text("Clear the filters").click()
    expect(page.locator(".entry")).to_have_count(everything)
    expect(page.get_by_label("Keyword", exact=True)).to_have_value("")

    places = events.unique("event_id", keep="last")["place"].drop_nulls()
    country = places.sort()[0].split(", ")[-1]
    choose(page, "Region", country)
    inside = places.str.ends_with(country).sum()
    expect(page.locator(".entry")).to_have_count(inside)
    assert plotted(page, "map", f"plot.data.flatMap(t => t.customdata ?? []).length == {inside}")


def test_t1_1_a_box_drawn_on_the_map_is_a_region(page, events):
    page.locator("#map [data-title='Box Select']").click()
    area = page.locator("#map .layer.bg rect").bounding_box()
    page.mouse.move(area["x"] + 5, area["y"] + 5)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 0.6, area["y"] + area["height"] - 40, steps=5)
    page.mouse.up()
    page.wait_for_url(re.compile("region="))
    west, south, east, north = map(float, parameter(page, "region").split(","))
    latest = events.unique("event_id", keep="last")
    inside = (latest["lon"].is_between(west, east) & latest["lat"].is_between(south, north)).sum()
    assert 0 < inside < latest.height
    expect(page.locator(".entry")).to_have_count(inside)


def test_the_force_layout_has_the_events_keywords_and_a_tap_explains_one(page, events):
    first = events.filter(window_start=news.LAST)["keywords"][0]
    assert set(first) <= set(keywords(page, "graph.edges().length && graph.nodes().map(n => n.data('word'))"))
    at = keywords(page, "graph.pan().x > 0 && graph.nodes()[0].renderedPosition()")
    page.locator("#keywords").click(position=at)
    expect(page.locator(".verdict")).to_contain_text(f"“{first[0]}” is a keyword of an event")


def test_a_tap_finds_its_keyword_after_the_page_has_shifted(page):
    word = keywords(page, "graph.pan().x > 0 && graph.nodes()[0].data('word')")
    # A change of size has the library measure anew 100 ms later, which would hide the fault.
    keywords(page, "graph.height() == graph.container().clientHeight")
    page.locator("#keywords").hover()
    page.locator("#forces").evaluate("card => card.style.translate = '0 -40px'")
    page.locator("#keywords").click(position=keywords(page, "graph.nodes()[0].renderedPosition()"))
    expect(page.locator(".verdict")).to_contain_text(f"“{word}” is a keyword of an event")


def test_the_force_layout_may_go_just_as_its_words_change(tab, news_server, events):
    one, other = events["event_id"].unique(maintain_order=True)[:2]
    page = tab(f"{news_server}/events?stream=news&event={one}")
    keywords(page, "graph.pan().x > 0")
    # The library's own timers take 100 ms, so they have all fired when this one does.
    page.evaluate("""() => document.getElementById("keywords")._cyreg.cy.one("add", () => setTimeout(() => {
        dash_clientside.set_props("forces", {children: []});
        setTimeout(() => window.gone = true, 300);
    })) && null""")
    visit(page, f"/events?stream=news&event={other}")
    page.wait_for_function("() => window.gone")
    expect(page.locator("#keywords")).to_have_count(0)
    assert tab.problems == []


def test_t2_the_sankey_shows_births_merges_and_splits_and_leads_to_a_window(view, news_server, events):
    for kind in ("merge", "split"):
        page = view(news_server, f"/events?stream=news&event={events.filter(change=kind)['event_id'][0]}")
        drawn = plotted(page, "evolution", "plot.data.filter(t => t.x.length).map(t => t.name)")
        assert {"Birth", "Continues", kind.title()} <= set(drawn)
    click_mark(page, page.locator("#evolution .bars .point path").first)
    page.wait_for_url(re.compile("at="))
    expect(page.locator("#window")).to_have_attribute(
        "datetime", parameter(page, "at").replace("Z", "+00:00")
    )
    expect(page.get_by_role("button", name="Latest")).to_be_visible()


def test_t2_1_the_period_narrows_the_events_and_the_most_similar_one_is_a_click_away(page, events):
    choose(page, "Period", "Last 10 minutes")
    expect(page.locator(".entry")).to_have_count(events.filter(window_start=news.LAST).height)

    event = events.drop_nulls("similar_id").row(-1, named=True)
    visit(page, f"{page.url}&event={event['event_id']}&at={event['window_start']:%Y-%m-%dT%H:%MZ}")
    page.locator("#story dt:text('Most like') + dd").get_by_role("button").click()
    expect(page.locator("#window")).to_have_attribute("datetime", event["similar_window"].isoformat())
    assert parameter(page, "event") == event["similar_id"]


def test_back_reload_and_the_scrubber_follow_the_address(page):
    page.locator(".entry").nth(1).click()
    expect(page.locator(".entry").nth(1)).to_have_class(re.compile("chosen"))
    page.get_by_label("Previous window").click()
    expect(page.locator("#window")).to_contain_text("13:20–13:30 UTC")
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator("#window")).to_contain_text("13:10–13:20 UTC")
    page.reload()
    expect(page.locator("#window")).to_contain_text("13:10–13:20 UTC")
    page.go_back()
    page.go_back()
    expect(page.locator("#window")).to_contain_text("13:30–13:40 UTC")
    expect(page.locator(".entry").nth(1)).to_have_class(re.compile("chosen"))


def test_dragging_the_scrubber_names_the_time_and_goes_there(page):
    scrubber = page.get_by_role("slider")
    scrubber.hover()
    page.mouse.down()
    page.mouse.move(0, 0)
    expect(scrubber).to_have_attribute("data-label", "2024-03-04 12:00 UTC")
    page.mouse.up()
    expect(page.locator("#window")).to_contain_text("12:00–12:10 UTC")
    expect(page.get_by_text("There is little history yet")).to_be_visible()


def test_the_page_goes_on_after_a_request_fails(page):
    page.route("**/_dash-update-component*", lambda route: route.abort("connectionrefused"))
    with page.expect_event("requestfailed"):
        page.get_by_label("Previous window").click()
    page.unroute_all()
    expect(page.locator("#window")).to_contain_text("13:20–13:30 UTC")


def test_hostile_posts_stay_text_on_the_page_and_in_the_csv(page):
    page.get_by_label("Keyword", exact=True).fill("zeppelin")
    expect(page.locator("#story .post").first).to_contain_text(news.HOSTILE)
    page.locator("#story").get_by_text("12 posts").click()
    expect(page.locator("#posts .post")).to_have_count(12)
    expect(page.locator("#posts .post").first).to_contain_text("<b>author 0</b>")
    rows = list(csv.DictReader(downloaded(page, "posts").splitlines()))
    assert [row["text"].startswith(f"'{news.HOSTILE}") for row in rows] == [True] * 12

    page.keyboard.press("Escape")
    page.get_by_text("1 set aside").click()
    expect(page.locator("#rejected")).to_contain_text(news.HOSTILE)
    assert page.evaluate("window.hacked") is None


def test_nothing_is_wider_than_a_phone(tab, news_server):
    phone = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "color_scheme": "dark"}
    page = tab(f"{news_server}/events?phase=add", **phone)
    for phase, last in {
        "add": ".welcome",
        "inspect": ".post",
        "explain": ".meter",
        "refine": ".submit",
    }.items():
        visit(page, f"/events?stream=news&phase={phase}")
        expect(page.locator(last).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, phase
        if phase == "inspect":
            assert names_apart(page, "#map .scattergeo text") >= 1

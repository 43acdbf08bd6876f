import re

import pytest
from playwright.sync_api import expect

from tests import news
from tests.browser.steps import keywords, parameter, plotted

pytestmark = pytest.mark.browser


def next_window(page):
    shown = page.locator("#window").get_attribute("datetime")
    expect(page.locator("#window")).not_to_have_attribute("datetime", shown)


def test_the_demo_opens_filled_and_moves_keeping_zoom_selection_and_node_positions(serve, tab):
    with serve("demo", "--no-browser", keep_tabs=True) as address:
        page = tab(address)
        assert page.request.get(f"{address}/health").ok
        expect(page.get_by_text("Simulated data")).to_be_visible()
        page.locator(".entry").first.click()
        page.wait_for_url(re.compile("event="))
        chosen = parameter(page, "event")
        page.locator("#map [data-title='Zoom in']").click()
        positions = (
            f"graph.nodes()[0]?.id().startsWith('{chosen}') && graph.nodes().map(n => [n.id(), n.position()])"
        )
        before = dict(keywords(page, positions))

        next_window(page)
        next_window(page)
        after = dict(keywords(page, positions))
        assert before.keys() & after.keys()
        assert all(
            after[word] == pytest.approx(before[word])
            for word in before.keys() & after.keys() & {*list(before)[:3]}
        )
        assert plotted(page, "map", "plot._fullLayout.geo.projection.scale") > 1
        assert parameter(page, "event") == chosen

        page.get_by_label("Pause").click()
        page.wait_for_url(re.compile("at="))
        expect(page.get_by_label("Next window")).to_be_enabled()
        expect(page.locator("#window")).to_have_attribute(
            "datetime", parameter(page, "at").replace("Z", "+00:00")
        )
        page.get_by_role("button", name="Go live").click()
        expect(page.get_by_label("Pause")).to_be_visible()

        page.get_by_role("link", name="Rivers").click()
        assert (
            plotted(page, "gauges", "new Set(plot.data.flatMap(each => each.ids ?? []).filter(Boolean)).size")
            == 10_615
        )
        page.locator("#gauges [data-title='Zoom in']").click()
        zoomed = plotted(page, "gauges", "plot._fullLayout.yaxis.range")
        next_window(page)
        next_window(page)
        assert plotted(page, "gauges", "plot._fullLayout.yaxis.range") == pytest.approx(zoomed)
    expect(page.get_by_text("The server does not answer")).to_be_visible()


def test_an_empty_home_offers_the_demo(serve, tab):
    with serve("serve") as address:
        page = tab(address)
        page.get_by_role("button", name="Start the demo stream").click()
        expect(page.locator(".entry").first).to_be_visible()


def test_an_upload_names_what_is_wrong_and_works_once_that_is_mended(serve, tab, tmp_path):
    news.posts().select("id", "time", gesagt="text", more="text").write_csv(file := tmp_path / "My posts.csv")
    with serve("serve") as address:
        page = tab(address)
        page.get_by_label("Window", exact=True).fill("20m")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files(file)
        expect(page.locator("#upload-status")).to_contain_text(re.compile("My posts.csv.*“Text column”"))
        tab.problems.clear()

        page.get_by_label("Text column").fill("gesagt")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#window")).to_contain_text("13:20–13:40 UTC")
        expect(page.locator(".entry").first).to_be_visible()
        assert parameter(page, "stream") == "my-posts"

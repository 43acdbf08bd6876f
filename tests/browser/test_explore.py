import re
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import running
from tests.browser.steps import choose, click_mark, drag, parameter, plotted, point_at
from vastream.sources.tables.cells import TableFormat
from vastream.tasks.tables import import_table

pytestmark = pytest.mark.browser

START = datetime(2024, 3, 1, tzinfo=UTC)
VISITS = pl.DataFrame(
    {
        "country": [["US", "US", "IE", "FR"][n % 4] for n in range(1_000)],
        "n": range(1_000),
        "page": [f"<b>page</b> {n % 50}" for n in range(1_000)],
        "started": [START + timedelta(minutes=n) for n in range(1_000)],
        "ended": [START + timedelta(minutes=n + 3) for n in range(1_000)],
    }
)
# The charts that it opens with.
TIMELINE, COUNTRY, N = "chart-0", "chart-1", "chart-2"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """Its table comes by the welcome page."""
    VISITS.write_csv(file := tmp_path_factory.mktemp("explore") / "Visits.csv")
    with running(file.with_name("home"), "serve") as address, browser.new_page() as page:
        page.goto(f"{address}/explore")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files(file)
        has_rows(page, 1_000)
        page.close()
        yield address


@pytest.fixture
def page(view, server):
    has_rows(opened := view(server, "/explore?table=visits"), 1_000)
    return opened


def has_rows(page, count):
    expect(page.locator("#sheet .where")).to_contain_text(re.compile(f" of {count:,}$"))
    expect(page.locator(".controls b")).to_have_text(f"{count:,} rows")
    expect(page.locator("#explore :is(.seen.partly, .blank)")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def first_cell(page, column):
    return page.locator("#sheet tbody tr").first.locator("td").nth(VISITS.columns.index(column) + 1)


def keep_where(page, test):
    press(page, "Filter")
    page.get_by_label("Keep the rows where").fill(test)
    page.keyboard.press("Enter")


def test_a_drill_down_filters_every_view_and_can_be_walked_back(page):
    click_mark(page, page.locator(f"#{COUNTRY} .point").first)
    has_rows(page, 500)
    drag(page, point_at(page, N, 5.5, 3), point_at(page, N, 14.5, 3))
    has_rows(page, 100)
    expect(page.locator(".trail .step")).to_have_text(["All rows", "country: US", "100 ≤ n < 300"])
    assert plotted(page, COUNTRY, "plot.data[0].x[0] == 100 && plot.data[0].x") == [100]

    page.get_by_text("Exclude", exact=True).click()
    expect(page).to_have_url(re.compile("mode=exclude"))
    first_cell(page, "n").click()
    has_rows(page, 99)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert sorted(pl.read_csv(download.value.path())["n"]) == [n for n in range(100, 297) if n % 4 < 2]

    page.go_back()
    has_rows(page, 100)
    press(page, "country: US")
    has_rows(page, 500)


def test_the_sheet_sorts_pages_scrolls_and_folds(page):
    page.get_by_title("Sort by n", exact=True).click()
    expect(first_cell(page, "n")).to_have_text("0")
    press(page, "Next")
    expect(first_cell(page, "n")).to_have_text("20")
    page.get_by_role("slider").click()
    expect(first_cell(page, "n")).to_have_text(re.compile("^(49|50)[0-9]$"))
    middle = int(first_cell(page, "n").inner_text())
    press(page, "Previous")
    expect(page.locator("#sheet .where")).to_have_text(f"Rows {middle - 19} to {middle} of 1,000")
    page.get_by_role("slider").press("End")
    expect(first_cell(page, "n")).to_have_text("980")
    for name in ("n", "page", "started", "ended"):
        press(page, f"Hide {name}")
        expect(page.get_by_title(f"Sort by {name}", exact=True)).to_have_count(0)
    expect(page.locator("#sheet td")).to_have_text(["250", "FR", "250", "IE", "500", "US"])


def test_a_search_goes_from_match_to_match_or_keeps_them(page):
    page.get_by_label("Text to find").fill("PAGE</b> 7")
    page.keyboard.press("Enter")
    expect(page.locator("#sheet tr.found")).to_contain_text("957<b>page</b> 7")
    press(page, "Find next")
    expect(page.locator("#sheet tr.found")).to_contain_text("907")
    page.get_by_label("Text to find").fill(" [12]$")
    page.get_by_label("Pattern").check()
    press(page, "Only matches")
    has_rows(page, 40)


def test_two_views_unite_intersect_and_subtract(page):
    keep_where(page, "n < 300 AND contry = 'US'")
    expect(page.locator("#explore-problem mark")).to_have_text("contry")
    page.get_by_label("Keep the rows where").fill("n < 300")
    press(page, "Apply")
    has_rows(page, 300)
    press(page, "Set this view aside")
    press(page, "All rows")
    has_rows(page, 1_000)
    keep_where(page, "n >= 200 AND n < 600")
    for way, count in {"Union": 600, "Intersection": 100, "This view without it": 300}.items():
        has_rows(page, 400)
        press(page, way)
        has_rows(page, count)
        page.go_back()
    press(page, "All rows")
    has_rows(page, 1_000)
    click_mark(page, page.locator(f"#{COUNTRY} .point").first)
    has_rows(page, 500)
    press(page, "Union")
    has_rows(page, 650)
    click_mark(page, page.locator(f"#{COUNTRY} .point").first)
    has_rows(page, 500)


def test_a_shared_link_shows_the_same_view_to_a_server_that_never_saw_it(page, tab, serve, home):
    press(page, "Add column")
    page.get_by_label("Name", exact=True).fill("hundreds")
    page.get_by_label("Expression").fill("n // 100")
    press(page, "Apply")
    expect(page.get_by_title("Sort by hundreds")).to_be_visible()
    choose(page, "Colour by", "hundreds")
    page.get_by_role("button", name="2 to 3").click()
    has_rows(page, 200)
    expect(page.locator(f"#{TIMELINE} .foot")).to_contain_text("200 spans")
    drag(page, point_at(page, TIMELINE, 20.5, 1), point_at(page, TIMELINE, 40.5, 1))
    expect(page.locator(".trail")).to_contain_text("under way")
    has_rows(page, 25)
    assert parameter(page, "colour") == "hundreds"

    VISITS.write_csv(file := home.with_name("visits.csv"))
    import_table("visits", [file], TableFormat(), warn=print)
    with serve("serve") as address:
        has_rows(other := tab(f"{address}/explore?{page.url.partition('?')[2]}"), 25)
        assert other.locator("#sheet table").inner_text() == page.locator("#sheet table").inner_text()


def test_an_event_opens_its_posts(tab, news_server):
    page = tab(f"{news_server}/events?stream=news")
    page.locator("#story").get_by_role("link", name="Open in Explore").click()
    expect(page.locator("#sheet tbody tr").first).to_be_visible()
    assert parameter(page, "table").startswith("news.event.")

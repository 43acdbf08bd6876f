"""axe-core, with all its rules, finds nothing serious or critical on any page, in light or dark."""

import re
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import showroom
from tests.browser.conftest import running
from tests.browser.steps import visit
from tests.conftest import end_crew
from tests.feeds.serving import Answer
from tests.feeds.site import Site
from tests.team.people import PASSWORD, add_everyone

pytestmark = pytest.mark.browser
# Each view, and the last of it to be drawn.
VIEWS = {
    "/events?stream=news": "#evolution [role=application]",
    "/events?stream=news&phase=explain&word=the": "#pair-bins [role=application]",
    "/events?stream=news&phase=refine": "#comparison [role=application]",
    "/events?stream=news&phase=refine&show=notes": "#notes .form",
    "/rivers?stream=basin": "#readings [role=application]",
    "/rivers?stream=basin&phase=explain": "#scatter [role=application]",
    "/rivers?stream=basin&phase=refine": "#readings [role=application]",
    "/rivers?phase=add": ".welcome",
    "/traffic?stream=traffic": "#trend [role=application]",
    "/explore?table=news.events&tool=filter": "#sheet td",
    f"/sql?{urlencode({'live': 'places', 'q': showroom.QUERY})}": "#live-answer td",
    "/workflows?stream=news": "#run .asking",
    "/alerts?stream=basin": "#rule-preview .asks",
    "/sources?add=rss&removing=feed.paper": "#feeds [data-escape]",
    "/system?stream=news": "#system-rejected .entry",
    "/team": "#audit td",
}
RUN = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .flatMap(each => each.nodes.map(it => `${each.id}: ${it.html.slice(0, 200)} ${it.failureSummary}`))"""


@pytest.fixture
def server(home, tmp_path, monkeypatch, news_template, basin_template):
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(workspace := tmp_path / "mine"))
    with Site() as site:
        site.fault = lambda *_: Answer(status=503)
        showroom.furnish(home, workspace, (news_template, basin_template), site.address)
        add_everyone()
        with running(home, "serve") as address:
            yield address
    end_crew()


def findings(page):
    if page.evaluate("!window.axe"):
        page.evaluate(Axe().axe_script)
    found = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_css("color-scheme", re.compile(scheme))
        # A panel that is being redrawn is pale for a moment. A real finding stays.
        found += [f"{scheme}: {each}" for each in page.evaluate(RUN) and page.evaluate(RUN)]
    return found


def test_no_page_has_a_serious_finding(server, tab):
    page = tab(server, reduced_motion="reduce")
    found = {"sign-in": findings(page)}
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#pages a").first).to_be_visible()
    for view, last in VIEWS.items():
        visit(page, view)
        expect(page.locator(last).first).to_be_visible()
        found[view] = findings(page)
        if view.startswith("/sql"):
            page.get_by_role("button", name="Run", exact=True).click()
            expect(page.locator("#sql-rows td").first).to_be_visible()
            page.get_by_role("button", name="Copy link").click()
            expect(page.get_by_role("alert")).to_be_visible()
            found["an answer and a message"] = findings(page)
            page.keyboard.press("Escape")
            expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("button", name="Share").click()
    expect(page.locator("#view-list")).to_contain_text("None yet")
    found["share"] = findings(page)
    tab.close()
    assert {view: each for view, each in found.items() if each} == {}

"""The Workflows page over the embedded queue, and the plain page of a user's pipeline."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import approve, downloaded, parameter, phase, plotted, replay
from tests.news import HOSTILE
from tests.workflows import manual
from vastream.tasks.workspace import init_workspace

pytestmark = pytest.mark.browser


def test_launch_follow_read_approve_and_roll_back(news_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/workflows")
        expect(page.locator("#runs")).to_contain_text("Nothing has been run yet")
        page.get_by_role("button", name="Refine events").click()
        page.get_by_label("Sweep").fill("event.min_posts=1,20")
        page.get_by_role("button", name="Start: Refine events").click()
        expect(page.get_by_role("alert")).to_contain_text('event.min_posts cannot be "1"')
        page.get_by_label("Sweep").fill("event.min_posts=20,40")
        page.get_by_role("button", name="Start: Refine events").click()
        expect(page.locator("#run .asking")).to_contain_text("Of 2 candidates, it changes least")
        page.get_by_role("button", name="Replay history").click()
        expect(page.locator("#run .log")).to_contain_text("Replayed version 2, 3")

        report = tab(address + page.get_by_role("link", name="Report").get_attribute("href"))
        expect(report.locator("h2")).to_have_text(["The evidence", "T5 Old and new events"])
        approve(page, HOSTILE)
        expect(page.locator("#decisions")).to_contain_text(f"Promoted version 2by Ada{HOSTILE}")
        expect(page.locator("#decisions")).to_contain_text("Posts for an event: 5 → 40")
        assert f"'{HOSTILE}" in downloaded(page, "decisions")
        page.get_by_role("button", name="Roll back to 1").click()
        expect(page.locator("#decisions")).to_contain_text("Rolled back to version 1by Ada")
        expect(page.locator("#runs .badge")).to_have_text(["done", "done"])

        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_users_pipeline_gets_a_page_and_a_broken_one_is_named(tmp_path, monkeypatch, serve, tab):
    init_workspace(mine := tmp_path / "mine")
    manual.add_traffic(mine)
    (mine / "pipelines/bad.py").write_text("\n1 / 0\n")
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(mine))
    with serve("serve") as address:
        page = tab(f"{address}/workflows")
        expect(page.locator(".notice.failed:visible")).to_contain_text("bad.py, line 2: ZeroDivisionError")
        page.get_by_role("link", name="Bad").click()
        expect(page.locator(".notice.failed:visible")).to_contain_text("bad.py, line 2")
        page.get_by_role("link", name="Traffic").click()
        page.get_by_role("button", name="Take it in now").click()
        expect(page.locator("#rows")).to_contain_text("/home")
        assert plotted(page, "trend", "plot.data[0].y.length === 35")
        phase(page, "Explain")
        # Here a table is only a part of the view, as it is not on Explore.
        page.evaluate("['summary', 'pages'].forEach(table => dash_clientside.address.go({table}))")
        assert parameter(page, "phase") == "explain"
        assert downloaded(page, "records").startswith("time,visitor,page")
        phase(page, "Refine")
        replay(page, "Windows", "Rise", "50")
        expect(page.locator("#evidence")).to_contain_text("rows of pages lost (2)")
        assert plotted(page, "both", "plot.data.length === 2")
        approve(page)
        expect(page.locator(".facts")).to_contain_text("Settings version 2")

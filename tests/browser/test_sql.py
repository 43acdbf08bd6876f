import re
from threading import Thread

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.browser.steps import parameter, plotted
from tests.gates import PATIENCE, Gate
from vastream.sources.tables.cells import TableFormat
from vastream.tasks.tables import import_table

pytestmark = pytest.mark.browser

ROWS = 400_000
RANDOM = np.random.default_rng(0)
VISITS = pl.DataFrame(
    {"country": RANDOM.choice(["<b>US</b>", "IE", "FR"], ROWS), "wait ms": RANDOM.gamma(2, 50, ROWS)}
)
BY_COUNTRY = 'SELECT country, avg("wait ms") AS wait FROM visits GROUP BY 1 ORDER BY 1'


@pytest.fixture
def gate(monkeypatch):
    yield (gate := Gate(monkeypatch))
    gate.close()


@pytest.fixture
def page(tab, gate, tmp_path):
    """Served by this process, so that the gate can hold its runs."""
    from services.web import server as app

    VISITS.write_parquet(file := tmp_path / "visits.parquet")
    import_table("visits", [file], TableFormat(), warn=print)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    yield tab(f"http://127.0.0.1:{server.port}/sql")
    tab.close()
    server.shutdown()
    server.server_close()


def editor(page):
    return page.get_by_label("Query", exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def is_now(page, state):
    expect(page.locator("#sql .status [role=status]")).to_have_text(state)


def run(page, text):
    editor(page).fill(text)
    page.keyboard.press("Control+Enter")
    is_now(page, "Running")


def bar_narrower_than(page, most):
    """In pixels, as it is drawn."""
    bars = "[...plot.querySelectorAll('.xerror')].filter(bar => bar.style.strokeOpacity == 1)"
    width = f"Math.max(0, ...{bars}.map(bar => bar.getBBox().width))"
    return plotted(page, "sql-estimates", f"{width} < {most} && {width}")


def test_bars_tighten_until_stop_ends_the_work_or_the_answer_is_exact(page, gate):
    run(page, BY_COUNTRY)
    gate.let(1)
    first = bar_narrower_than(page, 10_000)
    expect(page.locator("#sql-rows td.interval").first).to_have_text(re.compile(r"[\d.]+ to [\d.]+"))
    expect(page.locator("#sql-estimates .ytick").first).to_have_text("<b>US</b>")
    gate.let(2)
    bar_narrower_than(page, 0.7 * first)
    errors = plotted(page, "sql-convergence", "plot.data[0]?.y.length == 3 && plot.data[0].y")
    assert errors == sorted(errors, reverse=True)

    # This opens the gate too, so only the run's own ending keeps it from the other steps.
    press(page, "Stop")
    is_now(page, "Stopped")
    [held] = gate.runs
    assert (held.run.ended, len(held.steps), held.run.read < 1) == ("cancelled", 3, True)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert pl.read_csv(download.value.path()).select(pl.col("wait_low") < pl.col("wait")).to_series().all()

    page.get_by_label("Stop at error").fill("5")
    page.keyboard.press("Enter")
    is_now(page, "Running")
    gate.let()
    is_now(page, "Reached the error asked for")

    page.get_by_label("Stop at error").fill("")
    press(page, "Run")
    is_now(page, "Running")
    gate.let()
    is_now(page, "Exact")
    exact = VISITS.group_by("country").mean().sort("country")["wait ms"].to_list()
    shown = page.locator("#sql-rows td.number").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx(exact)

    run(page, BY_COUNTRY)
    page.goto("about:blank")
    assert gate.runs[-1].cancelled.wait(PATIENCE)


def test_a_query_is_completed_mended_saved_and_found_again(page, gate):
    for typed, option in [("sel", "SELECT"), (" med", "median"), ("wa", "wait ms"), (") FROM vi", "visits")]:
        editor(page).press_sequentially(typed)
        expect(page.get_by_role("option", selected=True)).to_contain_text(option)
        page.keyboard.press("Tab")
    page.keyboard.type(" WHERE ")
    press(page, "wait ms number")
    page.keyboard.type(" > nope")
    expect(editor(page)).to_have_value(text := 'SELECT median("wait ms") FROM visits WHERE "wait ms" > nope')

    run(page, text)
    gate.let()
    expect(page.get_by_role("alert").filter(has_text="nope")).to_contain_text("^")
    expect(page.locator("#sql-editor .fault")).to_have_text("nope")
    run(page, "SELECT * FROM visits LIMIT 60")
    gate.let()
    expect(page.locator("#sql .why")).to_contain_text("It ran exactly")
    press(page, "Save")
    page.get_by_label("Query name").fill("<i>some</i>")
    page.keyboard.press("Enter")
    expect(page.locator(".side .query .title")).to_have_text("<i>some</i>")

    press(page, "History")
    page.locator(".side .query", has_text="nope").click()
    expect(editor(page)).to_have_value(text)
    page.go_back()
    expect(editor(page)).to_have_value("SELECT * FROM visits LIMIT 60")
    page.get_by_label("Time limit").fill("2")
    expect(page).to_have_url(re.compile("seconds=2"))
    page.reload()
    expect(editor(page)).to_have_value(parameter(page, "q"))
    expect(page.get_by_label("Time limit")).to_have_value("2")
    press(page, "Average wait ms by country")
    expect(editor(page)).to_have_value(re.compile("GROUP BY country"))
    assert len(gate.runs) == 2

import re
from threading import Event, Thread

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.browser.steps import plotted
from tests.online.asking import stored
from tests.tables.stored import append
from vastream.core.config import home
from vastream.engines.local import LocalEngine
from vastream.tasks.live import run_workers

pytestmark = pytest.mark.browser

QUERY = """SELECT name, lat, lon, count(*) AS readings FROM readings r JOIN gauges g ON r.gauge = g.id
WHERE level > 0 GROUP BY ALL"""
GAUGES = pl.DataFrame({"id": range(12), "name": [f"<i>gauge</i> {it:02}" for it in range(12)]})


def arrow(rows):
    return rows.to_arrow(compat_level=pl.CompatLevel.oldest())


def readings(gauges):
    return arrow(pl.DataFrame({"gauge": gauges, "level": np.ones(len(gauges))}))


@pytest.fixture
def page(tab):
    from services.web import server as app

    stop, server = Event(), make_server("127.0.0.1", 0, app, threaded=True)
    (worker := Thread(target=run_workers, args=(stop, LocalEngine()), daemon=True)).start()
    Thread(target=server.serve_forever, daemon=True).start()
    stored(
        home() / "tables/gauges",
        arrow(GAUGES.with_columns(lat=30.0 + pl.col("id"), lon=-80.0 - 3 * pl.col("id"))),
    )
    yield tab(f"http://127.0.0.1:{server.port}/sql")
    tab.close()
    stop.set()
    worker.join()
    server.shutdown()
    server.server_close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def keep_live(page, query):
    page.get_by_label("Query", exact=True).fill(query)
    press(page, "Keep live")
    page.get_by_label("Query name").fill("busy")
    page.keyboard.press("Enter")


def test_a_query_is_added_and_its_answer_plan_and_loads_follow_the_table(page):
    table = stored(home() / "tables/readings", readings(np.arange(1_200) % 12))
    keep_live(page, f"{QUERY} ORDER BY 1")
    expect(page.get_by_text("it has ORDER BY")).to_be_visible()
    keep_live(page, QUERY)
    expect(page.locator("#live [role=status]")).to_have_text("Live")
    expect(first := page.locator("#live-answer tbody tr").first).to_have_text("<i>gauge</i> 0030-80100")
    expect(join := page.locator("#live .join-operator")).to_contain_text("Out1,200 rows")
    total = "plot.data[0].y.reduce((a, b) => a + b)"
    before = plotted(page, "live-loads", total)

    append(table, readings(np.zeros(6_000, np.int64)))
    expect(first).to_have_text(re.compile("6100$"))
    expect(join).to_contain_text("Out7,200 rows")
    plotted(page, "live-loads", f"{total} >= {before} + 12000")

    press(page, "Chart")
    plotted(page, "live-answer", "plot.data[0].x?.[0] == 6100")
    press(page, "Map")
    plotted(page, "live-answer", "plot.data[0].lat?.length == 12")
    press(page, "Compare")
    expect(schemes := page.locator("#live-schemes .scheme .about")).to_have_text(
        [re.compile("^Hash"), re.compile("^Random")]
    )
    hashed, at_random = (
        float(re.search(r"([\d.]+) times the mean", it)[1]) for it in schemes.all_inner_texts()
    )
    assert hashed > 3 * at_random

    page.once("dialog", lambda it: it.accept())
    press(page, "Drop")
    expect(page.locator("#live")).to_be_hidden()
    assert not (home() / "queries/busy").exists()

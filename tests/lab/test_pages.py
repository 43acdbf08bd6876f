"""The pages on the lab, as servers come and go."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.steps import plotted
from tests.lab.compose import services
from tests.lab.runs import PATIENCE, ROOT, vastream
from vastream.tasks import refine
from vastream.tasks.streams import open_stream

pytestmark = [pytest.mark.lab, pytest.mark.browser]


@pytest.mark.parametrize(
    "server",
    ["influxdb", *(pytest.param(each, marks=pytest.mark.chaos) for each in ("redis", "kafka", "cassandra"))],
)
def test_page_names_the_server_that_is_down_and_recovers(basin_home, lab, serve, tab, server):
    vastream("migrate")
    with serve("serve") as address:
        page = tab(f"{address}/rivers?stream=basin")
        expect(page.locator("#station h3")).to_be_visible()
        lab.process(server).kill()
        try:
            named = re.compile(f"{server} at {lab.address(server)} does not answer", re.IGNORECASE)
            expect(page.locator(".outage")).to_have_text([named])
            expect(page.locator("#station")).to_be_visible()
        finally:
            lab.up()
        expect(page.locator(".blank.failed:visible, .notice.failed:visible")).to_have_count(0)
        refine.promote(stream := open_stream("basin"), refine.replay(stream, {"cluster.k": 3}))
        expect(page.locator(".facts")).to_contain_text("Settings version 2")


@pytest.mark.chaos
def test_commands_of_docker_compose_end_in_a_filled_dashboard(cluster, serve, tab):
    """Run as processes here, against the lab's servers."""

    def command(name):
        program, *words = services()[name]["command"]
        return [sys.executable, *(["-m", "vastream"] if program == "vastream" else []), *words]

    subprocess.run(command("prepare"), check=True)
    running = [subprocess.Popen(command(name), cwd=ROOT) for name in ("ingest", "worker", "worker")]
    try:
        with serve(
            *(word.replace("0.0.0.0", "127.0.0.1") for word in services()["web"]["command"][1:])
        ) as address:
            page = tab(f"{address}/events")
            expect(page.locator("#story h3")).to_be_visible(timeout=PATIENCE * 1_000)
            page.goto(f"{address}/rivers")
            expect(page.locator("#station h3")).to_be_visible(timeout=PATIENCE * 1_000)
            assert plotted(page, "gauges", "plot.data.some(each => each.ids?.length > 1000)")
    finally:
        for process in running:
            process.kill()
            process.wait()

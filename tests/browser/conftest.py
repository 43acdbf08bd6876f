import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pytest
from playwright.sync_api import expect

from tests.browser.steps import visit

NO_PANELS = "/events?phase=add"
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def running(home, *command):
    """The address that a vastream command serves at."""
    server = subprocess.Popen(
        [sys.executable, "-m", "vastream", *command, "--port", "0"],
        env={**os.environ, "VASTREAM_HOME": str(home)},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        said = ""
        while not (address := re.search(r"http://[\d.]+:\d+", said)):
            said += (line := server.stderr.readline())
            assert line, said
        yield address[0]
    finally:
        server.terminate()
        assert "Traceback" not in server.communicate()[1]


def _unchanging(template, folders):
    with running(shutil.copytree(template, folders.mktemp("served") / "home"), "serve") as address:
        yield address


@pytest.fixture(scope="session")
def news_server(news_template, tmp_path_factory):
    """For tests that change nothing."""
    yield from _unchanging(news_template, tmp_path_factory)


@pytest.fixture(scope="session")
def basin_server(basin_template, tmp_path_factory):
    yield from _unchanging(basin_template, tmp_path_factory)


@pytest.fixture
def serve(home, tab):
    """Tabs close before the server does, which would otherwise cut off what they are still loading."""

    @contextmanager
    def serving(*command, keep_tabs=False):
        with running(home, *command) as address:
            yield address
            if not keep_tabs:
                tab.close()

    return serving


@contextmanager
def _tabs(browser):
    """Opens a tab. Each fails the test if it logs an error or asks anything of another host."""
    problems, pages = [], []

    def opened(address, **options):
        page = browser.new_page(**{"viewport": {"width": 1500, "height": 950}, **options})
        page.set_default_timeout(PATIENCE)
        origin = re.match(r"http://[^/]+", address)[0]
        page.on("pageerror", lambda error: problems.append(error.stack or str(error)))
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith((origin, "data:", "blob:")) or problems.append(sent.url),
        )
        page.goto(address)
        pages.append(page)
        return page

    def close():
        for page in pages:
            page.close()

    opened.problems, opened.close = problems, close
    yield opened
    close()
    assert _faults(problems) == []


def _faults(problems):
    """A test's own server may end before its tab does."""
    return [
        each for each in problems if not re.search("ERR_CONNECTION|did not respond|Failed to fetch", each)
    ]


@pytest.fixture
def tab(browser):
    with _tabs(browser) as opened:
        yield opened


@pytest.fixture(scope="module")
def _module_tabs(browser):
    with _tabs(browser) as opened:
        yield cache(opened), opened.problems


@pytest.fixture
def view(_module_tabs):
    """Shows a view in a tab that the file's tests share, since loading the app takes a while."""
    opened, problems = _module_tabs

    def shown(server, address):
        # By way of a page that has no panel, so that no zoom or selection is left.
        expect((page := opened(server + NO_PANELS)).locator("#pages a").first).to_be_attached()
        visit(page, NO_PANELS)
        expect(page.locator(".welcome")).to_be_visible()
        visit(page, address)
        return page

    yield shown
    found, problems[:] = _faults(problems), []
    assert found == []


@pytest.fixture
def page(view, news_server):
    opened = view(news_server, "/events?stream=news")
    expect(opened.locator("#story h3")).to_be_visible()
    return opened

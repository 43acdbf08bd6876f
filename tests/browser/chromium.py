"""The one browser of a run. A process can start Playwright only once, so no conftest has its own."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

# The address bar's menus, which nobody sees, take a second to load for each tab.
UNSEEN = "WebUIOmniboxPopup,WebUIOmniboxAimPopup"
# Our list replaces Playwright's, of which these keep the browser off the network and predictable.
ONLINE = "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
ERRATIC = "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding"


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        # Without a graphics card, Chromium would emulate one at length.
        quiet.append("--disable-gpu")
        quiet.append(f"--disable-features={UNSEEN},{ONLINE},{ERRATIC}")
        yield playwright.chromium.launch(executable_path=program, args=quiet)

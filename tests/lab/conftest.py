from tests.browser.conftest import browser, serve, tab  # noqa: F401

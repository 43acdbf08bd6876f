from tests.browser.conftest import serve, tab  # noqa: F401

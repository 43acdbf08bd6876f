import pytest

from services.web import server
from tests.api.client import Client
from tests.toy.streams import stream  # noqa: F401


@pytest.fixture
def api():
    return Client(server.test_client())

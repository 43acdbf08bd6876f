import pytest

from tests.alerts.receiving import Hook
from tests.alerts.staging import Gauges, add_channel
from tests.cli.conftest import run  # noqa: F401
from vastream.tasks import cameras, threads
from vastream.tasks.alerts import outbox, running


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for module in (threads, running, outbox):
        monkeypatch.setattr(module, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(outbox, "LONGEST_WAIT_SECONDS", 0)
    monkeypatch.setattr(cameras, "_fetches", {})


@pytest.fixture
def gauges():
    return Gauges()


@pytest.fixture
def hook():
    """That of the channel `desk`."""
    with Hook() as found:
        add_channel(found.address)
        yield found

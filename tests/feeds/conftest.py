from datetime import timedelta

import pytest

from tests.feeds.rigs import RIGS
from vastream.sources.feeds import Feed, bluesky, folder, mqtt
from vastream.tasks import threads
from vastream.tasks.feeds import running


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(Feed, "pause", lambda _: timedelta(seconds=0.05))
    monkeypatch.setattr(running, "MAX_BACKOFF_SECONDS", 0.05)
    monkeypatch.setattr(threads, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(bluesky, "HAUL_SECONDS", 0.05)
    monkeypatch.setattr(mqtt, "HAUL_SECONDS", 0.05)
    monkeypatch.setattr(folder, "SETTLED_SECONDS", 0)


@pytest.fixture
def rig(request, tmp_path):
    with RIGS[request.param](tmp_path) as found:
        yield found

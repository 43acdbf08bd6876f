import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.toy.streams import stream  # noqa: F401
from vastream.tasks.system import figures


@pytest.fixture(autouse=True)
def _figures_are_always_new(monkeypatch):
    monkeypatch.setattr(figures, "FRESH_SECONDS", 0)
    monkeypatch.setattr(figures, "SLOW_SECONDS", 1e-6)
    monkeypatch.setattr(figures, "PATIENCE_SECONDS", 60)

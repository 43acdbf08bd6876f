import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings

from vastream.core.config import VARIABLES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.browser.chromium", "tests.lab.servers"]

# No test touches the servers that this shell is set up for.
for name in VARIABLES:
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Nor the real data folder."""
    monkeypatch.setenv("VASTREAM_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    if any(tmp_path.glob("home/*/.workflows")):
        end_crew()


def end_crew():
    """It would wait a while for more work."""
    from vastream.tasks.runners.queue import Queue

    queue = Queue()
    crew = queue.crew()
    shutil.rmtree(queue.folder, ignore_errors=True)
    for pid in crew:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and scorers, which is not part of the repository."""
    folder = Path(os.environ.get("VASTREAM_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"the real data is not at {folder}; set VASTREAM_SHARED to its folder")
    return folder


def embedded_home(folder, store):
    with pytest.MonkeyPatch.context() as patch:
        for variable in VARIABLES:
            patch.delenv(variable, raising=False)
        patch.setenv("VASTREAM_HOME", str(folder))
        store()
    return folder


@pytest.fixture(scope="session")
def news_template(tmp_path_factory):
    from tests import news

    return embedded_home(tmp_path_factory.mktemp("news"), news.store)


@pytest.fixture(scope="session")
def basin_template(tmp_path_factory):
    from tests import basin

    return embedded_home(tmp_path_factory.mktemp("basin"), basin.store)


@pytest.fixture
def basin_home(basin_template, home):
    """A home of this test's own that holds the stream `basin`."""
    return shutil.copytree(basin_template, home)


@pytest.fixture
def news_home(news_template, home):
    """A home of this test's own that holds the stream `news`."""
    return shutil.copytree(news_template, home)

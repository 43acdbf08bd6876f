import shutil

import pytest

from tests.cli.conftest import _in_an_empty_folder, run, start  # noqa: F401
from tests.releases.homes import unpack
from tests.toy.streams import stream  # noqa: F401
from vastream.tables.memory import memory


@pytest.fixture
def kept(home):
    """A home with every kind of file."""
    # Answers are kept by their segments' ids, which are the same in each of these homes.
    for layer in memory():
        layer.clear()
    yield unpack(home)
    # Its queue may be damaged by now, and has no crew to end.
    shutil.rmtree(home / "streams/.workflows", ignore_errors=True)

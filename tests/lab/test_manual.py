"""What the README and the tutorials say to type on the lab."""

import shutil

import pytest

from tests import news
from tests.manual.following import blocks, follow, shows
from vastream.lab import airflow
from vastream.lab.services import note
from vastream.stores.catalog import remove_stores, stream_names

pytestmark = [pytest.mark.lab, pytest.mark.chaos]


@pytest.fixture
def at_the_lab(lab):
    """In the lab's own home, since `lab up` is typed. The Airflow that this adds is ended afterwards."""
    with lab.at_home():
        yield
        for service in reversed(airflow.SERVICES):
            service.process.stop()
            shutil.rmtree(service.process.folder, ignore_errors=True)
        note({"airflow": {}})
        for name in stream_names():
            remove_stores(name)


def test_pipeline_tutorial(at_the_lab, tmp_path):
    follow(blocks("docs/own-workflows.md"), tmp_path)


def test_readme_moves_a_stream_to_the_servers(at_the_lab, tmp_path):
    news.store()
    assert shows(follow(blocks("README.md", "## On servers"), tmp_path), "news copied …")

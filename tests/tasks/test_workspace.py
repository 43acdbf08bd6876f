import sys

import pytest

from vastream.core.config import deployment, workspace
from vastream.core.errors import InputError
from vastream.tasks.workspace import init_workspace, load_pipeline


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    init_workspace(tmp_path)
    return tmp_path


def test_new_workspace_is_used_and_never_overwritten(folder):
    (folder / "services/worker.py").write_text("mine")
    assert (workspace(), init_workspace(folder)) == (folder, [])
    assert (folder / "services/worker.py").read_text() == "mine"


@pytest.mark.parametrize("line", ["def (", "1 / 0", "import nowhere"])
def test_broken_pipeline_is_reported_with_file_and_line(folder, line):
    (folder / "pipelines/mine.py").write_text(f"x = 1\n{line}\n")
    with pytest.raises(InputError, match=r"mine\.py, line 2: \w+Error"):
        load_pipeline("mine")


@pytest.mark.parametrize(
    "text", ['[stores]\nlog = "tape"', "[stores", "stores = 1", '[stores]\nlogs = "embedded"']
)
def test_bad_configuration_names_its_file(folder, text):
    (folder / "vastream.toml").write_text(text)
    with pytest.raises(InputError, match=r"vastream\.toml: "):
        deployment()

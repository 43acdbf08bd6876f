import sys

import pytest

from vastream.core import config
from vastream.core.errors import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VASTREAM_WORKSPACE", raising=False)
    return tmp_path


def test_home_is_absolute_and_not_made_by_asking(folder, monkeypatch):
    monkeypatch.setenv("VASTREAM_HOME", "data")
    assert config.home() == folder / "data"
    assert not config.home().exists()


def test_home_defaults_to_the_platforms_data_folder(folder, monkeypatch):
    monkeypatch.setenv("VASTREAM_HOME", "")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    monkeypatch.setattr(sys, "platform", "linux")
    assert config.home() == folder / "vastream"


def test_workspace_is_the_named_one_then_the_current_one_then_the_built_in_one(folder, monkeypatch):
    assert (config.workspace() / "pipelines/events.py").is_file()
    (folder / "vastream.toml").touch()
    assert config.workspace() == folder
    (folder / "other").mkdir()
    monkeypatch.setenv("VASTREAM_WORKSPACE", "other")
    assert config.workspace() == folder / "other"


def test_missing_workspace_is_refused_with_the_cure(monkeypatch):
    monkeypatch.setenv("VASTREAM_WORKSPACE", "nowhere")
    with pytest.raises(InputError, match=r"nowhere.*vastream init"):
        config.workspace()


def test_variable_overrides_the_file_and_is_blamed_for_its_own_value(folder, monkeypatch):
    (folder / "vastream.toml").write_text('[stores]\nlog = "tape"', encoding="utf-8-sig")
    monkeypatch.setenv("VASTREAM_STORES_LOG", "embedded")
    assert config.store_forms() == dict.fromkeys(config.ROLES, "embedded")
    monkeypatch.setenv("VASTREAM_STORES_HOT", "slate")
    with pytest.raises(InputError, match=r'^VASTREAM_STORES_HOT: .*"slate"'):
        config.store_forms()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"[stores", "TOML"),
        (b"\xff\xfe\x00", "UTF-8"),
        (b"port = 1", 'key "port"'),
        (b"stores = 1", 'key "stores"'),
        (b'[stores]\nlogs = "embedded"', 'key "logs"'),
        (b'[stores]\nlog = "tape"', 'no "tape" form'),
        (b"[stores]\nlog = [1]", "form of the log store"),
    ],
)
def test_wrong_file_is_named_with_its_problem(folder, content, problem):
    (folder / "vastream.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"vastream\.toml: .*{problem}"):
        config.store_forms()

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
    assert config.deployment().servers_in_use() == []
    monkeypatch.setenv("VASTREAM_STORES_HOT", "slate")
    with pytest.raises(InputError, match=r"^VASTREAM_STORES_HOT: stores.hot is wrong.*redis"):
        config.deployment()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"[stores", "TOML"),
        (b"\xff\xfe\x00", "UTF-8"),
        (b"port = 1", 'key "port"'),
        (b"stores = 1", 'key "stores"'),
        (b'[stores]\nlogs = "embedded"', 'key "stores.logs"'),
        (b'[stores]\nlog = "tape"', "stores.log is wrong.*kafka"),
        (b"[stores]\nlog = [1]", "stores.log is wrong"),
        (b'[kafka]\naddress = "me:hunter2@host:9092"', "HOST:PORT"),
        (b'[kafka]\naddress = "host:99999"', "65535"),
        (b'[redis]\npassword = ["hunter2"]', "redis.password is wrong"),
        (b'[redis]\npassword_file = "nowhere"', "cannot read .*nowhere"),
        (b'[retention]\narchive = "0s"', "forever"),
        (b'namespace = "a; DROP"', "namespace is wrong"),
    ],
)
def test_wrong_file_is_named_with_its_problem(folder, content, problem):
    (folder / "vastream.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"vastream\.toml: .*{problem}") as refusal:
        config.deployment()
    assert "hunter2" not in str(refusal.value)


def test_profile_chooses_every_form_that_is_not_named(folder):
    (folder / "vastream.toml").write_text('profile = "lab"\n[stores]\nhot = "embedded"')
    where = config.deployment()
    assert [each.name for each in where.servers_in_use()] == ["kafka", "cassandra", "influxdb"]
    assert where.engine_name() == "spark"
    with pytest.raises(InputError, match=r"Kafka has no address.*lab up"):
        where.kafka.endpoints()


def test_lab_gives_the_addresses_that_the_workspace_does_not(folder):
    config.lab_addresses().parent.mkdir(parents=True)
    config.lab_addresses().write_text('[kafka]\naddress = "a:1"\n[redis]\naddress = "a:2"')
    (folder / "vastream.toml").write_text('[redis]\naddress = "b:2, [::1]:3"')
    where = config.deployment()
    assert (where.kafka.endpoints(), where.redis.endpoints()) == ([("a", 1)], [("b", 2), ("::1", 3)])


def test_password_comes_from_a_file_beside_the_configuration_and_is_never_shown(folder, monkeypatch):
    (folder / "secret").write_text("hunter2\r\n")
    (folder / "vastream.toml").write_text('[redis]\npassword_file = "secret"')
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(folder))
    monkeypatch.chdir("/")
    where = config.deployment()
    assert where.redis.secret == "hunter2"
    assert "hunter2" not in f"{where!r} {where.model_dump_json()} {where.redis.failure('bad: hunter2')}"

"""`vastream lab` as a newcomer meets it: no password, no TLS, nothing configured."""

import json
import socket
import subprocess

import psutil
import pytest
from kafka import KafkaProducer

from tests.lab.runs import eventually, vastream, working
from tests.lab.servers import QUICK_JAVA
from vastream.lab.services import Service
from vastream.tasks.streams import open_stream


def status():
    return {
        each["service"]: each
        for each in map(json.loads, vastream("lab", "status", "--format", "jsonl").stdout.splitlines())
    }


@pytest.mark.lab
def test_up_twice_then_down_and_up_keeps_the_data(running_lab, monkeypatch):
    """Beside the tests' own lab, which has taken the usual ports and must be left alone."""
    for name, value in QUICK_JAVA.items():
        monkeypatch.setenv(name, value)
    try:
        assert "VASTREAM_PROFILE=lab" in vastream("lab", "up", "--no-airflow").stderr
        first = status()
        assert [name for name, each in first.items() if each["ready"]] == [
            "kafka",
            "redis",
            "cassandra",
            "influxdb",
        ]
        assert not {each["address"] for each in first.values()} & set(map(running_lab.address, first))
        sockets = [each for row in first.values() for each in psutil.Process(row["pid"]).net_connections()]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}
        vastream("lab", "up", "--no-airflow")
        assert status() == first

        producer = KafkaProducer(bootstrap_servers=first["kafka"]["address"])
        producer.send("vastream.posts", b'{"time": "2024-03-04T12:00:00Z", "text": "hello"}').get(60)
        producer.close()
        vastream("lab", "down")
        assert not any(each["ready"] or each["pid"] for each in status().values())
        assert running_lab.process("kafka").is_running()

        monkeypatch.setenv("VASTREAM_PROFILE", "lab")
        assert "lab up" in vastream("doctor", code=1).stdout
        assert "Cassandra at 127.0.0.1" in vastream("streams", "list", code=1).stderr
        vastream("lab", "up", "--no-airflow")
        vastream("doctor")
        assert "readings" in vastream("streams", "list").stdout
        with working("--engine", "local"):
            eventually(lambda: open_stream("posts").cursor().records == 1)
    finally:
        vastream("lab", "down")


def test_without_a_lab_nothing_is_ready_and_nothing_is_made(home):
    assert [(each["ready"], each["address"]) for each in status().values()] == [(False, "")] * 4
    assert vastream("lab", "down").stderr == "This home has no lab.\n"
    assert vastream("doctor").stderr.startswith("All is well.")
    assert not home.exists()


def test_lab_profile_without_a_lab_says_how_to_get_one(monkeypatch):
    monkeypatch.setenv("VASTREAM_PROFILE", "lab")
    for command in ("streams list", "worker", "serve --port 0"):
        assert "has no address. Start it with: vastream lab up" in vastream(*command.split(), code=2).stderr


def test_doctor_names_a_missing_java_only_when_spark_needs_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("VASTREAM_CACHE", str(tmp_path))
    vastream("doctor")
    monkeypatch.setenv("VASTREAM_ENGINE", "spark")
    assert "There is no Java. Install Java 17" in vastream("doctor", code=1).stdout


def test_down_spares_a_stranger_that_got_a_servers_id():
    service = Service("redis")
    service.take_port([])
    with subprocess.Popen(["sleep", "60"]) as stranger:
        (service.process.folder / "pid").write_text(str(stranger.pid))
        vastream("lab", "down")
        assert stranger.poll() is None
        stranger.kill()


def test_status_names_the_log_of_a_server_that_ended_as_it_started(tmp_path):
    (script := tmp_path / "start.sh").write_text("exit 1")
    (service := Service("postgres")).take_port([])
    service.process.start(script, {}).wait()
    found = status()
    assert not found["postgres"]["ready"]
    assert str(service.process.log) in found["postgres"]["detail"]
    assert found["airflow"]["detail"].startswith("It is not running")
    vastream("lab", "down")
    assert "postgres" not in status()


def test_port_is_kept_until_something_else_has_it():
    service = Service("redis")
    service.take_port([])
    first = service.port
    service.take_port([])
    assert service.port == first
    with socket.create_server(("127.0.0.1", first)):
        service.take_port([])
    assert service.port != first


def test_server_that_had_a_password_is_not_started_without_one():
    (service := Service("kafka")).take_port([])
    (service.process.folder / "password").write_text("before")
    assert "Set VASTREAM_KAFKA_PASSWORD" in vastream("lab", "up", code=2).stderr

"""No container is run here. These tests hold docker-compose.yml to what the lab without Docker runs."""

import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from tests.lab.compose import services
from tests.lab.runs import ROOT
from vastream.cli.main import app
from vastream.core.config import VARIABLES, deployment
from vastream.lab import airflow, programs
from vastream.lab.services import PROGRAMS, Service, spark_cluster

SERVERS = [*(Service(name) for name in PROGRAMS if name != "spark"), *spark_cluster(2), *airflow.SERVICES]


def mounted(service, path):
    """The mount that a path in a container lies in."""
    return next(each for each in service["volumes"] if Path(path).is_relative_to(each["target"]))


@pytest.mark.parametrize("server", SERVERS, ids=lambda each: each.name)
def test_server_runs_the_labs_own_script_with_the_labs_own_variables(server, monkeypatch):
    monkeypatch.setattr(programs, "environment", lambda *_: {"PATH": ""})
    monkeypatch.setattr(programs, "jars", lambda *_: "")
    service = services()[server.name]
    shell, script = service["entrypoint"]
    mount = mounted(service, script)
    assert (shell, Path(mount["source"], Path(script).relative_to(mount["target"]))) == ("sh", server.script)
    # Airflow's tasks also get whatever settings whoever starts it has.
    configured = set(services()["worker"]["environment"]) if server.server == "airflow" else set()
    ours = {*server.variables(deployment(), print), "LAB_DATA"} - {
        "VASTREAM_CACHE",
        "VASTREAM_SHARED",
        "VASTREAM_TEST_LAB",
    }
    assert {*service["environment"], "PATH"} == ours | configured
    assert service["environment"]["LAB_HOST"] == ("airflow" if server.server == "airflow" else server.name)
    assert mounted(service, service["environment"]["LAB_PASSWORD_FILE"])["source"] == "secrets"
    assert service["healthcheck"]["test"]
    if server.server != "spark":
        assert mounted(service, service["environment"]["LAB_DATA"])["type"] == "volume"


@pytest.mark.parametrize("name", ["prepare", "ingest", "worker", "web"])
def test_service_is_configured_for_those_servers(name, monkeypatch, tmp_path):
    subprocess.run(["sh", programs.FILES / "make-passwords.sh", tmp_path], check=True)
    service = services()[name]
    assert set(service["environment"]) <= {*VARIABLES, "VASTREAM_HOME"}
    for variable in VARIABLES.keys() & service["environment"]:
        monkeypatch.setenv(variable, service["environment"][variable].replace("/secrets", str(tmp_path)))
    in_use = [*deployment().servers_in_use(), deployment().airflow]
    assert {each.name for each in in_use} == {*PROGRAMS, "airflow"}
    assert deployment().uses_airflow()
    assert len({each.secret for each in in_use if len(each.secret) >= 32}) == len(in_use)
    for server in in_use:
        given = services()[server.name]["environment"]
        port = int(given["LAB_PORT"]) + 2 * (server.name == "kafka")
        assert (server.endpoints(), server.user) == ([(given["LAB_HOST"], port)], given["LAB_USER"])
        assert server.password_file.replace(str(tmp_path), "/secrets") == given["LAB_PASSWORD_FILE"]
    program, *words = service["command"]
    if program == "vastream":
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context(name, words).args == []
    else:
        assert (ROOT / f"{words[1].replace('.', '/')}.py").is_file()


def test_web_keeps_its_users_and_has_a_first_admin():
    web = services()["web"]
    assert mounted(web, web["environment"]["VASTREAM_HOME"])["type"] == "volume"
    assert mounted(web, web["environment"]["VASTREAM_WEB_ADMIN_PASSWORD_FILE"])["source"] == "secrets"


def test_passwords_are_made_once(tmp_path):
    made = []
    for _ in range(2):
        subprocess.run(["sh", programs.FILES / "make-passwords.sh", tmp_path], check=True)
        made.append({each.name: each.read_text() for each in tmp_path.iterdir()})
    assert made[0] == made[1] != {}


def test_nothing_runs_as_root_or_is_published_beyond_loopback_or_floats_in_version():
    for service in services().values():
        assert service["user"] not in ("root", "0")
        assert all(each["host_ip"] == "127.0.0.1" for each in service.get("ports", ()))
        assert "build" in service or re.search(r":\d+\.\d+\.\d+$|^postgres:\d+\.\d+$", service["image"])
    assert re.search(r"^FROM \w+:\d+\.\d+\.\d+", (ROOT / "infra/Dockerfile").read_text(), re.MULTILINE)


@pytest.mark.parametrize("server", ["kafka", "cassandra", "spark"])
def test_jars_are_of_the_images_version(server):
    wanted = version("pyspark") if server == "spark" else services()[server]["image"].partition(":")[2]
    assert f"<version>{wanted}</version>" in (programs.FILES / server / "pom.xml").read_text()

"""The services of this home's lab: their ports, and what each one's start.sh is told."""

import json
import os
import socket
import sys
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from typing import Any

from vastream.core.config import lab_addresses
from vastream.core.deployment import Deployment
from vastream.core.errors import InputError, VastreamError
from vastream.lab import programs
from vastream.lab.processes import Process

LOOPBACK = "127.0.0.1"
USUAL_PORTS = {
    "kafka": 9092,
    "redis": 6379,
    "cassandra": 9042,
    "influxdb": 8086,
    "spark": 7077,
    "postgres": 5432,
    "airflow": 8080,
}
PROGRAMS = {
    "kafka": "java",
    "redis": "redis-server",
    "cassandra": "java",
    "influxdb": "influxd",
    "spark": "java",
}
_PORTS_EACH, _STEP = 3, 10


@dataclass(frozen=True)
class Service:
    # A server's name, or that of one of Spark's workers, such as spark-worker-1.
    name: str

    @property
    def server(self) -> str:
        return self.name.partition("-")[0]

    @property
    def process(self) -> Process:
        return Process(lab_addresses().parent / self.name)

    @property
    def script(self) -> Path:
        return programs.FILES / self.server / "start.sh"

    @property
    def port(self) -> int | None:
        file = self.process.folder / "port"
        return int(file.read_text()) if file.exists() else None

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}" if self.port else ""

    def take_port(self, taken: Collection[int | None]) -> None:
        """The one that it had if that is free, else the usual one or the first free one above it."""
        usual = USUAL_PORTS[self.server]
        for port in [self.port or usual, *range(usual, usual + 100 * _STEP, _STEP)]:
            near = any(other and abs(other - port) < _PORTS_EACH for other in taken)
            if not near and all(map(_free, range(port, port + _PORTS_EACH))):
                self.process.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                (self.process.folder / "port").write_text(str(port))
                return
        raise VastreamError(f"there is no free port for {self.name} from {usual} on.")

    def variables(self, deployment: Deployment, tell: programs.Tell) -> dict[str, str]:
        """Fetches what it lacks."""
        server = deployment.server(self.server)
        if (file := self.process.folder / "password").exists() and file.read_bytes() and not server.password:
            cure = f"Set VASTREAM_{self.server.upper()}_PASSWORD, or delete {file} to let anyone in."
            raise InputError(f"{self.name} had a password, and would now start without one. {cure}")
        found = programs.environment(PROGRAMS[self.server], tell) | {
            "LAB_BIND": LOOPBACK,
            "LAB_HOST": LOOPBACK,
            "LAB_PORT": str(self.port),
            "LAB_USER": server.user,
            "LAB_PASSWORD_FILE": str(file),
        }
        if self.server in ("kafka", "cassandra"):
            found["LAB_JARS"] = str(programs.jars(self.server, tell))
        if self.server == "spark":
            found["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), found["PATH"]])
            found["LAB_MASTER"] = "" if self.name == "spark" else Service("spark").address
        elif server.tls:
            if not deployment.lab.certificate_file:
                raise InputError(f"{self.name} is to speak TLS. Set VASTREAM_LAB_CERTIFICATE_FILE for it.")
            found["LAB_CERTIFICATE"] = str(Path(deployment.lab.certificate_file).absolute())
        return found

    def start(self, deployment: Deployment, variables: dict[str, str]) -> Popen[bytes]:
        # In a file, since anyone can read a command line.
        file = Path(variables["LAB_PASSWORD_FILE"])
        file.touch(mode=0o600)
        file.write_text(deployment.server(self.server).secret, encoding="utf-8")
        return self.process.start(self.script, variables)


def spark_cluster(workers: int) -> list[Service]:
    return (
        [Service("spark"), *(Service(f"spark-worker-{each + 1}") for each in range(workers))]
        if workers
        else []
    )


def ever_started() -> list[Service]:
    """In an order in which they can be stopped: each before those that it needs."""
    names = sorted((each.name for each in lab_addresses().parent.glob("*/")), reverse=True)
    return [Service(name) for name in sorted(names, key=lambda name: not name.startswith("airflow"))]


def noted(server: str) -> dict[str, Any]:
    """What `note` last wrote of a server."""
    return dict(_notes().get(server, {}))


def noted_spark_workers() -> int:
    """The size of the cluster that was last asked for."""
    return int(noted("spark").get("cores", 0))


def note_addresses(services: Collection[Service]) -> None:
    """Of the stores and Spark. An application takes one core of each Spark worker."""
    workers = sum(each.name != each.server for each in services)
    tables: dict[str, dict[str, object]] = {name: {} for name in PROGRAMS}
    for each in (each for each in services if each.name == each.server):
        tables[each.name] = {"address": each.address} | ({"cores": workers} if each.name == "spark" else {})
    note(tables)


def note(tables: Mapping[str, Mapping[str, object]]) -> None:
    """For every command that uses this home. An empty table takes a server's away."""
    lines = ["# Written by: vastream lab up"]
    for name, table in (_notes() | dict(tables)).items():
        lines += [f"[{name}]"] * bool(table)
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    draft = lab_addresses().with_suffix(".new")
    draft.write_text("\n".join([*lines, ""]), encoding="utf-8")
    draft.replace(lab_addresses())


def _notes() -> dict[str, Any]:
    file = lab_addresses()
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def _free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True

"""Airflow's four services and their PostgreSQL. Each gets a password that is made once."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from subprocess import Popen

from vastream.core.config import home, workspace
from vastream.core.deployment import Deployment
from vastream.lab import programs
from vastream.lab.services import LOOPBACK, Service


@dataclass(frozen=True)
class AirflowService(Service):
    @property
    def password_file(self) -> Path:
        return Service(self.server).process.folder / "password"

    def variables(self, deployment: Deployment, tell: programs.Tell) -> dict[str, str]:
        found = {
            "LAB_BIND": LOOPBACK,
            "LAB_HOST": LOOPBACK,
            "LAB_PORT": str(Service(self.server).port),
            "LAB_USER": deployment.airflow.user,
            "LAB_PASSWORD_FILE": str(self.password_file),
        }
        if self == POSTGRES:
            return found | programs.environment("postgres", tell)
        return (
            {name: value for name, value in os.environ.items() if name.startswith("VASTREAM_")}
            | found
            | {
                "PATH": _path(),
                "LAB_ROLE": self.name.partition("-")[2] or "api-server",
                "LAB_AIRFLOW_HOME": str(API_SERVER.process.data),
                "LAB_DATABASE": POSTGRES.address,
                "LAB_DATABASE_PASSWORD_FILE": str(POSTGRES.password_file),
                "VASTREAM_HOME": str(home()),
                "VASTREAM_WORKSPACE": str(workspace()),
                "VASTREAM_PROFILE": deployment.profile,
                "VASTREAM_PYTHON": sys.executable,
            }
        )

    def start(self, deployment: Deployment, variables: dict[str, str]) -> Popen[bytes]:
        self.process.folder.mkdir(exist_ok=True, mode=0o700)
        if self in (POSTGRES, API_SERVER):
            (file := self.password_file).touch(mode=0o600)
            chosen = deployment.airflow.secret if self == API_SERVER else ""
            file.write_text(chosen or file.read_text(encoding="utf-8") or token_hex(16), encoding="utf-8")
        return self.process.start(self.script, variables)


POSTGRES, API_SERVER = AirflowService("postgres"), AirflowService("airflow")
# They need the API server, which makes the tables.
BEHIND = [AirflowService(f"airflow-{role}") for role in ("scheduler", "dag-processor", "triggerer")]
SERVICES = [POSTGRES, API_SERVER, *BEHIND]


def installed() -> str | None:
    """Airflow's program: that of this Python, else one on PATH."""
    return shutil.which("airflow", path=_path())


def _path() -> str:
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])

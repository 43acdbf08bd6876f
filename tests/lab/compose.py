"""docker-compose.yml as Compose itself reads it."""

import json
import shutil
import subprocess
from functools import cache

from tests.lab.runs import ROOT
from tests.lab.servers import cannot_run


@cache
def services():
    program = shutil.which("docker-compose") or shutil.which(
        "docker-compose", path=ROOT / ".tools/compose/bin"
    )
    command = [program] if program else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        cannot_run("Docker Compose is missing")
    read = subprocess.run([*command, "config", "--format", "json"], cwd=ROOT, capture_output=True, text=True)
    assert (read.returncode, read.stderr) == (0, "")
    return json.loads(read.stdout)["services"]

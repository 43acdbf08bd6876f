"""The DAG files as Airflow's processor parses them, with no Airflow running."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.lab.servers import cannot_run
from vastream.tasks.workspace import init_workspace

pytestmark = pytest.mark.slow
PARSE = """
import json, runpy, sys
import airflow.sdk, airflow.providers.standard.operators.hitl
before, commands = set(sys.modules), []

def heard(event, about):
    if event == "subprocess.Popen" and "vastream" in about[1]:
        commands.append(about[1][-1])

sys.addaudithook(heard)
found = runpy.run_path("dags/workflows.py")
dags = [name for name, each in found.items() if isinstance(each, airflow.sdk.DAG)]
params = found["events_refine"].params
form = {key: params.get_param(key).schema | {"about": params.get_param(key).description} for key in params}
modules = sorted(set(sys.modules) - before)
print(json.dumps({"dags": sorted(dags), "modules": modules, "commands": commands, "form": form}))
"""


@pytest.fixture
def parse(tmp_path):
    if not find_spec("airflow"):
        cannot_run("Airflow is not installed")
    init_workspace(workspace := tmp_path / "mine")
    (tmp_path / "airflow").mkdir()
    # A store that was touched would refuse: this profile has no server's address.
    variables = {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(workspace / "dags"),
        "VASTREAM_PROFILE": "lab",
    }

    def parse():
        ran = subprocess.run(
            [sys.executable, "-c", PARSE],
            cwd=workspace,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout.splitlines()[-1])

    parse.workspace = workspace
    return parse


def test_parsing_imports_nothing_heavy_touches_no_store_and_shows_a_new_setting(parse, home):
    first, again = parse(), parse()
    assert first["dags"] == sorted(
        [
            *(f"{name}_{kind}" for name in ("events", "rivers") for kind in ("inspect", "explain", "refine")),
            "maintenance",
            "rollback",
        ]
    )
    assert (first["commands"], again["commands"], home.exists()) == (["describe"], [], False)
    assert not {each.partition(".")[0] for each in first["modules"]} & {
        "polars",
        "numpy",
        "pyarrow",
        "scipy",
        "dash",
        "pyspark",
    }
    assert [
        each
        for each in first["modules"]
        if each.startswith("vastream.") and not each.startswith("vastream.airflow")
    ] == ["vastream.core", "vastream.core.workflow", "vastream.sql"]

    file = parse.workspace / "pipelines/events.py"
    setting = """
from vastream.core.settings import setting
class Mine(EventSettings):
    zest: int = setting(2, "Zest", "How keen.", ge=1, le=5)
"""
    file.write_text(
        file.read_text()
        .replace("pipeline = Pipeline(", setting + "pipeline = Pipeline(")
        .replace("=EventSettings()", "=Mine()")
    )
    zest = parse()["form"]["zest"]
    assert (zest["type"], zest["minimum"], zest["maximum"], zest["about"][:9]) == (
        ["null", "integer"],
        1,
        5,
        "How keen.",
    )

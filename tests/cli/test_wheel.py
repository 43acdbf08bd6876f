import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.workflows import manual
from vastream.tasks.workspace import FOLDERS

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the wheel, and with it installed under `site`."""
    uv = shutil.which("uv") or shutil.which("uv", path=CHECKOUT / ".tools/bin")
    if uv is None:
        pytest.skip("uv is missing; run make install")
    folder = tmp_path_factory.mktemp("wheel")
    common = ["--quiet", "--python", sys.executable]
    subprocess.run([uv, "build", *common, "--wheel", "--out-dir", folder, CHECKOUT], check=True, timeout=300)
    install = [uv, "pip", "install", *common, "--no-deps", "--target", folder / "site", *folder.glob("*.whl")]
    subprocess.run(install, check=True, timeout=300)
    return folder


@pytest.fixture
def vastream(built):
    # With -S no .pth file is read, so the editable checkout cannot stand in for what the wheel lacks.
    path = os.pathsep.join(
        [str(built / "site"), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    )

    def run(line, cwd="."):
        command = [sys.executable, "-S", built / "site/bin/vastream", *line.split()]
        ran = subprocess.run(command, cwd=cwd, env=os.environ | {"PYTHONPATH": path}, capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode()
        return ran.stdout

    return run


def test_wheel_holds_the_workspace_the_data_and_their_credits(built):
    with ZipFile(next(built.glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
    assert names >= {
        *(f"vastream/_workspace/{folder}/__init__.py" for folder in FOLDERS),
        "vastream/_workspace/dashboards/assets/outlines/world_110m.json",
        *(f"vastream/_workspace/{each.relative_to(CHECKOUT)}" for each in CHECKOUT.glob("infra/lab/*/*")),
        "vastream/events/lexicon.parquet",
        "vastream/events/places/gazetteer.parquet",
        *(each.relative_to(CHECKOUT).as_posix() for each in CHECKOUT.glob("vastream/sources/*/material/*")),
    }
    assert any(name.endswith("/licenses/NOTICE") for name in names)
    assert [name for name in names if "__pycache__" in name] == []


def test_installed_wheel_simulates_detects_and_places_events(vastream):
    Path("posts").write_bytes(vastream("events simulate --rate 300 --minutes 2 --format jsonl"))
    events = vastream("events detect posts --window 1m --format jsonl").splitlines()
    assert any(json.loads(each)["place"] for each in events)


def test_installed_wheel_makes_a_workspace_whose_edits_count(vastream):
    vastream("init mine")
    assert {each.name for each in Path("mine").iterdir()} == {*FOLDERS, "vastream.toml"}
    with Path("mine/pipelines/events.py").open("a") as file:
        file.write("\nprint('edited')\n")
    assert b"edited" in vastream("events settings", cwd="mine")


def test_third_application_works_from_the_wheel_as_the_manual_has_it(vastream, monkeypatch):
    vastream("init mine")
    assert Path("mine/pipelines/_template.py").read_text() == manual.PIPELINE
    assert len(manual.PIPELINE.splitlines()) < 80
    manual.add_traffic(Path("mine"))
    monkeypatch.chdir("mine")
    said = [vastream(line.removeprefix("vastream ")).decode() for line in manual.COMMANDS]
    assert [line.split()[0] for line in said[1].splitlines() if " true " in line] == ["/launch"] * 3

    vastream(f"workflow approve {said[2].strip()}")
    assert b'"state":"live"' in vastream("streams versions traffic --format jsonl").splitlines()[-1]
    for _ in range(2):
        vastream("workflow run traffic_inspect")
        assert json.loads(vastream("streams list --format jsonl"))["records"] == 4_320
    assert b"<svg" in vastream(f"workflow report {said[0].strip()}")

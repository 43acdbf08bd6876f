"""The wheel and a git URL, each installed into a clean environment."""

import os
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.cli.installing import CHECKOUT, Installed, call, git_url
from tests.workflows import manual
from vastream.tasks.workspace import FOLDERS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def uv():
    if found := shutil.which("uv") or shutil.which("uv", path=CHECKOUT / ".tools/bin"):
        return Path(found)
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("uv is missing; run make install")


@pytest.fixture(scope="module")
def wheel(uv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(uv, "build", "--python", sys.executable, "--wheel", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    return git_url(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def vastream(uv, wheel, tmp_path_factory):
    """With no extra. It has the locked versions, which uv links from its cache in seconds."""
    installed = Installed(tmp_path_factory.mktemp("venv"), tools=(uv.parent,))
    call(uv, "venv", "--python", sys.executable, installed.venv)
    locked = ["--constraints", CHECKOUT / "requirements/core.txt"]
    call(uv, "pip", "install", "--python", installed.python, *locked, wheel)
    yield installed
    shutil.rmtree(installed.venv)


def test_wheel_holds_the_workspace_the_data_and_their_credits(wheel):
    with ZipFile(wheel) as packed:
        names = set(packed.namelist())
    assert names >= {
        *(f"vastream/_workspace/{folder}/__init__.py" for folder in FOLDERS),
        "vastream/_workspace/dashboards/assets/outlines/world_110m.json",
        *(f"vastream/_workspace/{each.relative_to(CHECKOUT)}" for each in CHECKOUT.glob("infra/lab/*/*")),
        "vastream/py.typed",
        "vastream/events/lexicon.parquet",
        "vastream/events/places/gazetteer.parquet",
        *(each.relative_to(CHECKOUT).as_posix() for each in CHECKOUT.glob("vastream/sources/*/material/*")),
    }
    assert any(name.endswith("/licenses/NOTICE") for name in names)
    assert [name for name in names if "__pycache__" in name] == []


def test_git_url_installs_the_files_of_the_wheel(uv, git, wheel, tmp_path):
    site = tmp_path / "site"
    call(uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, git)
    found = {each.relative_to(site).as_posix() for each in site.glob("vastream/**/*") if each.is_file()}
    with ZipFile(wheel) as packed:
        assert found == {name for name in packed.namelist() if name.startswith("vastream/")}


def test_core_detects_events_makes_a_workspace_and_plays_the_demo(vastream):
    vastream.check_detect()
    vastream.check_init()
    vastream.check_demo()


def test_what_lacks_its_extra_says_how_to_get_it(vastream):
    Path("posts.csv").write_text("time,text\n2024-03-04T12:00Z,hello\n")
    vastream("streams create posts")
    for line, variables, extra in [
        ("events detect posts.csv --engine spark", {}, "lab"),
        ("events detect posts.csv --save", {"VASTREAM_STORES_HOT": "redis"}, "lab"),
        ("serve --port 0", {"VASTREAM_PROFILE": "lab"}, "lab"),
        ("doctor", {"VASTREAM_ENGINE": "spark"}, "lab"),
        ("migrate", {}, "lab"),
        ("lab airflow", {}, "airflow"),
        ("lab up", {}, "lab"),
    ]:
        ran = vastream(line, code=1, **variables)
        assert f"Install the {extra} extra with: " in ran.stdout + ran.stderr, line
    would = vastream.follow_the_cure(ran.stderr, "--dry-run", "--no-deps").stderr
    assert ("+ kafka-python" in would, "+ vastream" in would) == (True, False)


def test_third_application_works_from_the_wheel_as_the_manual_has_it(vastream, monkeypatch):
    vastream("init mine")
    assert Path("mine/pipelines/_template.py").read_text() == manual.PIPELINE
    assert len(manual.PIPELINE.splitlines()) < 80
    manual.add_traffic(Path("mine"))
    monkeypatch.chdir("mine")
    refine = "workflow run traffic_refine --sweep rise=5,20"
    lines = ["workflow run traffic_inspect", "streams results traffic pages", refine]
    said = [vastream(line).stdout for line in lines]
    assert [line.split()[0] for line in said[1].splitlines() if " true " in line] == ["/launch"] * 3

    vastream(f"workflow approve {said[2].strip()}")
    assert vastream.rows("streams versions traffic")[-1]["state"] == "live"
    for _ in range(2):
        vastream("workflow run traffic_inspect")
        assert [each["records"] for each in vastream.rows("streams list")] == [4_320]
    assert "<svg" in vastream(f"workflow report {said[0].strip()}").stdout


@pytest.mark.chaos
@pytest.mark.timeout(3_600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_plain_pip_with_no_lock_gives_the_demo_and_with_extras_the_lab(source, request, tmp_path):
    """With the newest versions that pyproject.toml allows. Each extra comes as a refusal says to get it."""
    vastream = Installed(tmp_path / "venv")
    call(sys.executable, "-m", "venv", vastream.venv)
    call(vastream.python, "-m", "pip", "install", request.getfixturevalue(source), env=vastream.variables())
    vastream.check_detect()
    vastream.check_init()
    vastream.check_demo()
    try:
        for line in ("lab up", "lab airflow"):
            vastream.follow_the_cure(vastream(line, code=1).stderr)
        call(vastream.python, "-m", "pip", "check", env=vastream.variables())
        vastream("lab up")
        ready = {each["service"] for each in vastream.rows("lab status") if each["ready"]}
        assert ready >= {"kafka", "redis", "cassandra", "influxdb", "postgres", "airflow"}
        detect = "events detect posts.jsonl --window 1m"
        assert vastream.rows(f"{detect} --save --stream news", VASTREAM_PROFILE="lab") == vastream.rows(
            detect
        )
    finally:
        vastream("lab down")
        shutil.rmtree(vastream.venv)

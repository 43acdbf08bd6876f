import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path

import pytest

from tests.cli.tree import COMMANDS, ROOT, SHOWN, parsed
from vastream.cli.app import SECTIONS
from vastream.cli.options import changes
from vastream.core.config import VARIABLES
from vastream.tasks.workspace import load_pipeline


def example(command):
    """The variables and the words of its last call."""
    assert command.epilog.startswith("Example: ")
    words = shlex.split(command.epilog.removeprefix("Example: ").rpartition("&&")[2])
    at = words.index("vastream")
    return dict(each.split("=") for each in words[:at]), list(takewhile(">".__ne__, words[at + 1 :]))


@pytest.mark.parametrize("name", SHOWN)
def test_example_is_a_right_call_of_its_own_command(name):
    variables, words = example(SHOWN[name])
    called, given = parsed(words)
    assert f"{called} ".startswith(f"{name} ".lstrip())
    assert variables.keys() <= {*VARIABLES, "VASTREAM_HOME"}
    keys = {key for each in ("events", "rivers") for key in load_pipeline(each).settings.table()["key"]}
    assert changes([*(given.get("assignments") or ()), *(given.get("sweep") or ())]).keys() <= keys


def test_help_shows_the_example_and_explains_every_parameter(run, monkeypatch):
    monkeypatch.setattr("vastream.cli.main.app", ROOT)  # built once
    for name, command in SHOWN.items():
        ran = run(name, "--help")
        assert (ran.code, " ".join(command.epilog.split()) in " ".join(ran.out.split())) == (0, True), name
        assert command.help, name
        assert [each.name for each in command.params if not (each.help or each.hidden)] == [], name


def test_every_command_is_in_a_section_of_the_help():
    assert list(ROOT.commands) == [name for names in SECTIONS.values() for name in names]


def test_every_command_is_in_the_reference_with_its_flags():
    reference = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"--[\w-]+", reference))
    for name, command in COMMANDS.items():
        assert f"`vastream {name}" in reference
        for each in (each for each in command.params if each.opts[0].startswith("--") and not each.hidden):
            assert flags & {*each.opts, *each.secondary_opts}, (name, each.opts)


def test_version_is_the_installed_one(run):
    assert run("--version").out == f"vastream {version('vastream')}\n"


@pytest.mark.parametrize("line", ["--help", "events detect --help", "--version", "streams delete <Tab>"])
def test_help_and_completion_import_nothing_heavy(line):
    script = "import sys; sys.argv[0] = 'vastream'; from vastream.cli.main import main; main()"
    tab = {"_VASTREAM_COMPLETE": "complete_bash", "COMP_WORDS": "vastream streams delete", "COMP_CWORD": "3"}
    command = [sys.executable, "-X", "importtime", "-c", script, *line.split()]
    variables = os.environ | (tab if "<Tab>" in line else {})
    ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"polars", "numpy", "pyarrow", "scipy", "networkx", "dash"})

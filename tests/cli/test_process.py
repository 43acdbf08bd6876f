import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from vastream.cli.main import app

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


@pytest.mark.parametrize("line", ["--help", "events detect --help", "--version"])
def test_help_imports_nothing_heavy(line):
    command = [sys.executable, "-X", "importtime", "-m", "vastream", *line.split()]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"polars", "numpy", "pyarrow", "scipy", "networkx", "dash"})


def test_every_command_has_help_and_is_in_the_reference_with_its_flags(run):
    docs = Path(__file__).parents[2] / "docs"
    reference = (docs / "commands.md").read_text(encoding="utf-8")
    for name, command in commands(get_command(app)):
        assert run(name, "--help").code == 0
        if command.hidden:
            continue
        assert f"`vastream {name}" in reference
        for flags in ([*each.opts, *each.secondary_opts] for each in command.params):
            assert not flags[0].startswith("--") or set(flags) & set(re.findall(r"--[\w-]+", reference)), (
                flags
            )


def test_init_keeps_edited_files(run):
    assert run("init mine").code == 0
    Path("mine/pipelines/events.py").write_text("# edited")
    assert run("init mine").code == 0
    assert Path("mine/pipelines/events.py").read_text() == "# edited"


@posix
@pytest.mark.slow
def test_closed_pipe_ends_the_command_quietly(start):
    process = start("events simulate --minutes 100000 --format jsonl")
    assert process.stdout.readline().startswith(b'{"id"')
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (1, b"")


@posix
@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_ends_the_command_quietly_and_saves_nothing(start, home, posts, stop):
    process = start("events detect - --save")
    # More than a pipe holds, so the command is reading once this returns.
    process.stdin.write(posts.read_bytes() * 20)
    process.stdin.flush()
    process.send_signal(stop)
    # Standard input stays open, as a terminal's or a quiet feed's does.
    assert process.wait(60) == 130
    assert (process.stdout.read(), process.stderr.read()) == (b"", b"")
    assert not home.exists()

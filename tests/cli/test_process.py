import signal
import sys
from pathlib import Path

import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")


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
def test_interrupt_ends_the_command_with_one_line_and_saves_nothing(start, home, posts, stop):
    process = start("events detect - --save")
    # More than a pipe holds, so the command is reading once this returns.
    process.stdin.write(posts.read_bytes() * 20)
    process.stdin.flush()
    process.send_signal(stop)
    # Standard input stays open, as a terminal's or a quiet feed's does.
    assert process.wait(60) == 130
    assert (process.stdout.read(), process.stderr.read()) == (
        b"",
        b"Interrupted. Whatever was stored is whole.\n",
    )
    assert not home.exists()

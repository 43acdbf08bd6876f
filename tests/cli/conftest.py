import io
import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import polars as pl
import pytest

from vastream.cli.main import main
from vastream.cli.output import json_lines
from vastream.sources.simulator.posts import START, PostSimulator


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command line through the real entry point, in this process. A traceback fails the test."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line, *more, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["vastream", *line.split(), *map(str, more)])
        monkeypatch.setattr(sys, "stdin", None if stdin is None else io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Starts a command line as a process, with pipes."""
    started = []

    def start(line):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # A test run in the background ignores Ctrl-C, and its children would inherit that.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        command = [sys.executable, "-m", "vastream", *line.split()]
        started.append(subprocess.Popen(command, preexec_fn=heed, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def posts(tmp_path_factory):
    """Two minutes of posts as JSON Lines. Stories begin in the second."""
    batches = PostSimulator(300, 1, timedelta(minutes=1)).batches(START, START + timedelta(minutes=2))
    file = tmp_path_factory.mktemp("posts") / "posts.jsonl"
    file.write_text(json_lines(pl.concat(each.posts for each in batches).drop("source")), encoding="utf-8")
    return file
